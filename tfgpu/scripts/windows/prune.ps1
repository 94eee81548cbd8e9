# Ends a hold, and removes those of the generations $numbers that nothing uses.
Confirm-Change
$generations = "$root\generations\$name"
Step "tidying $generations"
if ($release_hold) { [IO.File]::Delete("$generations\hold.json") }
foreach ($folder in [IO.Directory]::GetDirectories($generations, '.pruned-*')) { Remove-Folder $folder }
foreach ($number in $numbers -split ' ' -ne '') {
    $folder = "$generations\$number"
    if (Get-User $folder) { continue }
    # Windows renames no folder in which a program works or has a file open. From here on it is no generation.
    try { [IO.Directory]::Move($folder, "$generations\.pruned-$number") } catch { continue }
    Step "removing $folder"
    Remove-Folder "$generations\.pruned-$number"
}
Finish 'ok'
