# Builds the next generation at its final path, verifies it, and only then switches to it.
Confirm-Change
$generations = "$root\generations\$name"
New-Folder $generations
$last = 0
foreach ($folder in [IO.Directory]::GetDirectories($generations)) {
    # What a killed job left.
    if ([IO.File]::Exists("$folder\.building")) { Remove-Folder $folder; continue }
    if ($folder -match '\\(\d+)$') { $last = [Math]::Max($last, [int]$Matches[1]) }
}
$generation = "$generations\$($last + 1)"
Write-Text "$generation\.building" ''

function Abandon([string]$status) {
    Remove-Folder $generation
    Finish $status
}

if ($prefix) {
    Step "unpacking $specs"
    Expand-Zip $prefix $generation
    [IO.File]::Delete($prefix)
    $python = "$generation\python.exe"
} elseif (-not (New-Venv)) { Abandon 'install-failed' }
if ($wheel) { [IO.File]::Move($artifact, "$generation\$wheel") }
Write-Hook
$trouble = Install-Packages 'build'
if ($trouble) { Abandon $trouble }

# A first install stays even so: there is nothing to fall back on, and the fault may lie outside it.
if (-not (Test-TensorFlow (Get-Python $generation)) -and $replaces) { Abandon 'unverified' }

$previous = 'null'
if ([string](Read-Text "$link\pyvenv.cfg") -match '^home = .*\\([1-9]\d*)(\\Scripts)?\r\n') { $previous = $Matches[1] }
Write-Text "$generation\lineage.json" "{`"format`": 1, `"release`": `"$release`", `"previous`": $previous}`n"
$record['lock'] = Get-Sha256 "$generation\requirements.lock"
Write-Text "$generation\tfgpu.json" (ConvertTo-Json $record -Depth 5)
[IO.File]::Delete("$generation\.building")
[IO.File]::Delete("$state\$name.receipt")
Switch-Link
Write-Text "$generations\release" $release
Finish 'ok'
