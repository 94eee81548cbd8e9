# Starts every job: one at a time under a root, and only on the host that the controller saw.
$here = "$state\jobs\$job"
# Whoever waits for this file learns at once that the job has ended.
$alive = [IO.File]::Open("$here\alive", 'Create', 'Write', 'None')
$log = New-Object IO.StreamWriter ([IO.File]::Open("$here\log", 'Create', 'Write', 'Read')), $utf8
$log.AutoFlush = $true
$written = $false
$told = New-Object Collections.Generic.List[string]

function Write-Log([string]$text) { $log.Write("$text`n") }
function Step([string]$text) {
    Write-Log "==> $text"
    if ($text -notlike 'waiting for *') { $told.Add($text) }
}

# Out-Result NAME TEXT: the controller gets it as the file out.NAME.
function Out-Result([string]$key, [string]$text) { [IO.File]::WriteAllText("$here\out.$key", $text, $utf8) }

# Finish STATUS [DETAIL]: ends the job. The operation that started it knows the words.
function Finish([string]$status, [string]$detail) {
    if ($detail) { Out-Result 'detail' $detail }
    if ($written) {
        try { Write-Journal "job $job ${status}: $($told -join '; ')" } catch { $null = $_ }
        Write-Text "$root\revision" "$job.end"
    }
    [IO.File]::WriteAllText("$here\status", $status, $utf8)
    [Environment]::Exit(0)
}

# Called before the first change: it tells every job that was planned before now that its plan is out of date.
function Confirm-Change {
    Write-Text "$root\revision" "$job.start"
    Out-Result 'changed' ''
    Set-Variable written $true -Scope Global
}

function Remove-Receipts { [IO.Directory]::GetFiles($state, '*.receipt') | ForEach-Object { [IO.File]::Delete($_) } }

# As Invoke-Program, with the output in the log. Gives the exit status.
function Invoke-Logged { (Invoke-Program @args -OnLine { param($text) Write-Log $text }).Status }

# Expand-Zip FILE FOLDER [MAP]: each file by a rename. MAP gives an entry's path under FOLDER, or nothing to skip it.
function Expand-Zip([string]$file, [string]$folder, [scriptblock]$map) {
    Add-Type -AssemblyName System.IO.Compression, System.IO.Compression.FileSystem
    $zip = [IO.Compression.ZipFile]::OpenRead($file)
    try {
        foreach ($entry in $zip.Entries) {
            if (-not $entry.Name) { continue }
            $relative = $entry.FullName.Replace('/', '\')
            if ($map) { $relative = & $map $relative $entry.Length }
            if (-not $relative) { continue }
            if ($relative -match '(^|\\)\.\.(\\|$)|:|^\\') { Finish 'bad-artifact' "its member $relative points outside its folder" }
            $target = "$folder\$relative"
            $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($target))
            if ([IO.File]::Exists($target)) {
                [IO.Compression.ZipFileExtensions]::ExtractToFile($entry, "$target.new", $true)
                Move-File "$target.new" $target
            } else {
                [IO.Compression.ZipFileExtensions]::ExtractToFile($entry, $target)
            }
        }
    } finally { $zip.Dispose() }
}

trap {
    Write-Log "error: $($_.Exception.GetBaseException().Message)"
    Write-Log $_.ScriptStackTrace
    if (($_.Exception.GetBaseException().HResult -band 0xFFFF) -eq 112) { Write-Log 'No space left on the disk' }
    Finish 'failed'
}

$clock = [Diagnostics.Stopwatch]::StartNew()
$lock = $null
for ($attempt = 0; -not $lock; $attempt++) {
    try { $lock = [IO.File]::Open("$state\lock", 'OpenOrCreate', 'Write', 'None') } catch [IO.IOException] {
        if (-not $attempt) { Step 'waiting for the run that is already at work on this host' }
        if ($clock.Elapsed.TotalHours -gt 4) { Finish 'locked' }
        Start-Sleep -Seconds 1
    }
}
if ([string](Read-Text "$root\revision") -ne $revision) { Finish 'stale' }
