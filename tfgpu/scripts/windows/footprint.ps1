# All that is ours in and around $root. $toolkits are the folders of our records, and $owners the environments on PATH.
function Get-Generations([string]$folder) { Get-Entries "$folder\generations" | ForEach-Object { Get-Entries $_ } | Where-Object { $_ -match '\\\d+$' } }

# In a folder that was there before tfgpu, others may have taken a name that we had no use for, so those need a sign.
function Test-Entry([string]$leaf) {
    if ($kept -notcontains $leaf) { return $false }
    $sign = @{ artifacts = '[0-9a-f]{64}(\.part)?|signed\.part|downloads'; builds = 'lock|started'; cudnn = 'tfgpu\.manifest'; python = 'tfgpu\.manifest' }[$leaf]
    if (-not $sign -or $answer.mark -notmatch '(?m)^below ') { return $true }
    $inside = @(Get-Entries "$root\$leaf" | ForEach-Object { $_; Get-Entries $_ })
    [IO.Directory]::Exists("$root\$leaf") -and (-not $inside -or [bool]($inside -match "\\($sign)$"))
}

$answer = @{ mark = Read-Text "$root\.tfgpu"; entries = @(); links = @(); strangers = @(); generations = @(); added = @(); state = $false }
if ($answer.mark) {
    foreach ($path in Get-Entries $root) {
        $leaf = [IO.Path]::GetFileName($path)
        if (Test-Entry $leaf) { $answer.entries += $leaf } elseif ('envs', '.tfgpu' -notcontains $leaf) { $answer.strangers += $path }
    }
    foreach ($path in Get-Entries "$root\envs") {
        if ([IO.File]::Exists("$path\.tfgpu")) { $answer.links += $path } else { $answer.strangers += $path }
    }
    foreach ($generation in Get-Generations $root) {
        $lines = @(Get-Entries "$generation\Lib\site-packages" '*.dist-info' | ForEach-Object { "has $_" })
        $lines += @([regex]::Matches([string](Read-Text "$generation\requirements.lock"), '(?m)^([A-Za-z0-9][A-Za-z0-9._-]*)==') | ForEach-Object { "locked $($_.Groups[1].Value)" })
        $answer.generations += @{ name = $generation.Split('\')[-2]; listing = $lines -join "`n" }
    }
    $answer.added = @(Get-Entries "$root\installed" '*.added' | ForEach-Object { [IO.Path]::GetFileNameWithoutExtension($_) })
    $answer.state = [bool]@(Get-State).Length
}

$roots = @("$env:ProgramData\tfgpu", "$env:LOCALAPPDATA\tfgpu") + @($owners -replace '\\envs\\[^\\]*$')
$roots += @(Get-Entries ([IO.Path]::GetDirectoryName($env:USERPROFILE)) | ForEach-Object { "$_\AppData\Local\tfgpu" })
$answer.others = @(foreach ($other in $roots | Sort-Object -Unique) {
    if (-not $other -or $other -eq $root -or -not [IO.File]::Exists("$other\.tfgpu")) { continue }
    $texts = @(Get-Generations $other | ForEach-Object { try { Read-Text "$_\tfgpu.json"; Read-Text "$_\pyvenv.cfg" } catch { $null = $_ } })
    if ($texts) { @{ path = "$other"; records = $texts -join "`n" } }
})

$answer.idle = @(foreach ($scope in @('machine', 'LocalMachine'), @('user', 'CurrentUser')) {
    $claims = Open-Key $scope[1] 'SOFTWARE\tfgpu\Profile1'
    if ((Open-Key $scope[1] 'SOFTWARE\tfgpu') -and -not ($claims -and $claims.ValueCount)) { $scope[0] }
})
$answer.processes = @(Get-Users (@($answer.entries | ForEach-Object { "$root\$_" }) + $answer.links + $toolkits))
$answer
