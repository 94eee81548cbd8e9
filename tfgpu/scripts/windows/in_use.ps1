# Get-User GENERATION: what uses it; nothing if it is free. The probe and the job that prunes both ask.
function Get-User([string]$folder) {
    foreach ($process in [Diagnostics.Process]::GetProcesses()) {
        try { $program = [string]$process.MainModule.FileName } catch { continue }  # another account's, or it has ended
        if ($program.StartsWith("$folder\", 'OrdinalIgnoreCase')) { return "process $($process.Id) uses it" }
    }
    # Each Python of a generation keeps this file open, which shows across accounts.
    if (-not [IO.File]::Exists("$folder\tfgpu.json")) { return }
    try { [IO.File]::Open("$folder\tfgpu.json", 'Open', 'Read', 'None').Dispose() } catch { 'a running Python uses it' }
}
