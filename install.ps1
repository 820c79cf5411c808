# Gets the plugin for this Windows machine from a mirror, and checks its checksum. Then:
#
#   install.ps1 <base URL> [arguments]   runs its `install`.
#   install.ps1 <base URL> --pin         writes a folder into a project, as install.sh does.
#   The copy in that folder              downloads the pinned plugin for the launcher below.
#
# It runs in Windows PowerShell 5.1 and in PowerShell 7. Keep it in ASCII: 5.1 reads no UTF-8.
Set-StrictMode -Version 3
$ErrorActionPreference = 'Stop'

$version = '4.34.2'
$program = 'pulumi-resource-kubernetes'
$checksums = "pulumi-kubernetes_${version}_checksums.txt"

# What Pulumi starts in a pinned folder on Windows. install.sh cuts it out by its first and last line.
#
# The plugin must be a child of cmd.exe, since the CLI ends only its children. As in npm's
# launchers, the failing `goto` leaves the batch file first, so that no "Terminate batch job?"
# follows the CLI's Ctrl-Break.
$launcher = @'
@echo off
rem Runs the plugin that checksums.txt names. On first use, install.ps1 downloads it.
setlocal DisableDelayedExpansion
set "pin_archive=pulumi-resource-kubernetes-v4.34.2-windows-amd64.tar.gz"
if /i "%PROCESSOR_ARCHITECTURE%"=="ARM64" set "pin_archive=%pin_archive:amd64=arm64%"
set "pin_cache=%USERPROFILE%\.pulumi\pinned-plugins"
if defined PULUMI_HOME set "pin_cache=%PULUMI_HOME%\pinned-plugins"
set "pin_checksum=unlisted"
for /f "usebackq tokens=1,2" %%a in ("%~dp0checksums.txt") do if "%%b"=="%pin_archive%" set "pin_checksum=%%a"
set "pin_plugin=%pin_cache%\%pin_checksum%\pulumi-resource-kubernetes.exe"
set "pin_shell=%SystemRoot%\System32\WindowsPowerShell\v1.0\powershell.exe"
if not exist "%pin_plugin%" "%pin_shell%" -NoProfile -NonInteractive -ExecutionPolicy Bypass -File "%~dp0install.ps1" --fetch "%pin_archive%" "%pin_cache%" <nul 1>&2
if not exist "%pin_plugin%" echo error: the pinned plugin could not be downloaded 1>&2
if not exist "%pin_plugin%" exit /b 1
endlocal & goto #_undefined_# 2>nul || "%pin_plugin%" %*
'@

function Get-ArchiveName {
    if ($env:OS -ne 'Windows_NT') {
        throw 'this script is for Windows: use install.sh instead'
    }
    # The first is set only for a 32-bit PowerShell.
    $processor = $env:PROCESSOR_ARCHITEW6432
    if (-not $processor) { $processor = $env:PROCESSOR_ARCHITECTURE }
    if ($processor -notin 'AMD64', 'ARM64') {
        throw "there is no archive for ${processor}: build from a clone instead"
    }
    "$program-v$version-windows-$($processor.ToLowerInvariant()).tar.gz"
}

# Runs one of Windows' own programs in a folder, and says whether it succeeded. Git's `tar` may be
# first on PATH, and Windows' own reads only arguments that fit its code page.
function Invoke-SystemProgram([string] $name, [string] $folder, [string[]] $arguments) {
    $path = [IO.Path]::Combine($env:SystemRoot, 'System32', $name)
    if (-not [IO.File]::Exists($path)) {
        throw "$path is missing. It comes with Windows 10 version 1803 and later"
    }
    Push-Location -LiteralPath $folder
    try {
        & $path @arguments | Out-Null
        $LASTEXITCODE -eq 0
    } finally {
        Pop-Location
    }
}

# Gives a new folder inside $parent to $work, and then removes it.
function Use-Folder([string] $parent, [scriptblock] $work) {
    $folder = [IO.Path]::Combine($parent, 'download.' + [IO.Path]::GetRandomFileName())
    [void] [IO.Directory]::CreateDirectory($folder)
    try {
        & $work $folder
    } finally {
        Remove-Item -LiteralPath $folder -Recurse -Force -ErrorAction SilentlyContinue
    }
}

# Windows PowerShell does not escape quotes in the arguments of a program.
function Test-BaseUrl([string] $url) {
    $url -match '^https?://[^\s"]+$'
}

# Gives the path of the downloaded file.
function Save-File([string] $base, [string] $name, [string] $folder) {
    $arguments = '--fail', '--silent', '--show-error', '--location', '--proto-redir', '=https',
        '--globoff', '--netrc-optional', '--output', $name, '--url', "$base/$name"
    if (-not (Invoke-SystemProgram 'curl.exe' $folder $arguments)) {
        throw "cannot download $name. The base URL must be of the folder that holds it"
    }
    [IO.Path]::Combine($folder, $name)
}

# Windows PowerShell cannot load Get-FileHash when it runs under PowerShell 7.
function Get-Checksum([string] $path) {
    $digest = [Security.Cryptography.SHA256]::Create().ComputeHash([IO.File]::ReadAllBytes($path))
    [BitConverter]::ToString($digest).Replace('-', '').ToLowerInvariant()
}

function Get-ListedChecksum([string] $list, [string] $archive) {
    $listed = @(foreach ($line in [IO.File]::ReadAllLines($list)) {
        $checksum, $name = $line.Trim() -split '\s+', 2
        if ($name -ceq $archive) { $checksum }
    })
    $file = [IO.Path]::GetFileName($list)
    if ($listed.Count -eq 0) {
        throw "$file lists no ${archive}: build from a clone instead"
    }
    if ($listed.Count -gt 1 -or $listed[0] -cnotmatch '^[0-9a-f]+$') {
        throw "$file must have one SHA-256 checksum for $archive"
    }
    $listed[0]
}

# Gives the folder that holds the plugin, which is named after its checksum in the file $list.
function Expand-Plugin([string] $base, [string] $archive, [string] $list, [string] $folder, [string] $remedy) {
    $expected = Get-ListedChecksum $list $archive
    if ((Get-Checksum (Save-File $base $archive $folder)) -cne $expected) {
        throw "$archive does not match its checksum, so nothing was installed. $remedy"
    }
    $unpacked = [IO.Path]::Combine($folder, $expected)
    [void] [IO.Directory]::CreateDirectory($unpacked)
    if (-not (Invoke-SystemProgram 'tar.exe' $folder @('-xzf', $archive, '-C', $expected))) {
        throw "cannot unpack $archive"
    }
    $unpacked
}

# Gives the path of the plugin.
function Expand-PublishedPlugin([string] $base, [string] $folder) {
    $archive = Get-ArchiveName
    $list = Save-File $base $checksums $folder
    $unpacked = Expand-Plugin $base $archive $list $folder 'Try again, or publish both files anew'
    [IO.Path]::Combine($unpacked, "$program.exe")
}

function Install-Plugin([string] $base, [string[]] $options) {
    Use-Folder ([IO.Path]::GetTempPath()) {
        param($folder)
        $plugin = Expand-PublishedPlugin $base $folder
        # Where stderr is redirected, Windows PowerShell would stop at the plugin's first note.
        $ErrorActionPreference = 'Continue'
        & $plugin install @options
        if ($LASTEXITCODE -ne 0) { throw 'the plugin was downloaded, but its `install` failed' }
    }
}

function Write-Pin([string] $base) {
    if (-not ((Test-Path Pulumi.yaml) -or (Test-Path Pulumi.yml) -or (Test-Path Pulumi.json))) {
        throw "there is no Pulumi.yaml here: run this in a project's folder"
    }
    if ($base -match '^https?://[^/]*@') {
        throw 'the base URL would be committed with its login. Put the login in %USERPROFILE%\_netrc instead'
    }
    $pinned = 'kubernetes-plugin'
    Use-Folder ([IO.Path]::GetTempPath()) {
        param($folder)
        $plugin = Expand-PublishedPlugin $base $folder
        $build = & $plugin --version
        if ($LASTEXITCODE -ne 0) { throw 'the plugin does not run here: build from a clone instead' }
        $contents = @{
            'mirror.txt' = "$base`n"
            'checksums.txt' = [IO.File]::ReadAllText([IO.Path]::Combine($folder, $checksums))
            $program = [IO.File]::ReadAllText((Save-File $base 'install.sh' $folder))
            'install.ps1' = [IO.File]::ReadAllText((Save-File $base 'install.ps1' $folder))
            "$program.cmd" = "$launcher`n" -replace '\r?\n', "`r`n"
            '.gitattributes' = "* text eol=lf`n*.cmd text eol=crlf`n"
        }
        $target = [IO.Path]::Combine($PWD.ProviderPath, $pinned)
        [void] [IO.Directory]::CreateDirectory($target)
        foreach ($name in $contents.Keys) {
            [IO.File]::WriteAllText([IO.Path]::Combine($target, $name), $contents[$name])
        }
        "Pinned $build"
    }
    "Run this, so that it starts on Linux and macOS too: git add --chmod=+x $pinned/$program"
    "Commit the folder $pinned, and these lines in Pulumi.yaml:"
    ''
    'plugins:'
    '  providers:'
    '    - name: kubernetes'
    "      path: $pinned"
}

# Puts the plugin that the folder $pinned names in $cache.
function Save-PinnedPlugin([string] $pinned, [string] $archive, [string] $cache) {
    $mirror = [IO.Path]::Combine($pinned, 'mirror.txt')
    $list = [IO.Path]::Combine($pinned, 'checksums.txt')
    foreach ($file in $mirror, $list) {
        if (-not [IO.File]::Exists($file)) {
            throw "$file is missing: restore it, or run install.ps1 with --pin again"
        }
    }
    $base = [IO.File]::ReadAllText($mirror).Trim()
    if (-not (Test-BaseUrl $base)) { throw "$mirror must hold the base URL of the archives" }
    $cache = [IO.Path]::GetFullPath($cache)
    Use-Folder $cache {
        param($folder)
        $remedy = 'If the mirror has a new build that you trust, run install.ps1 with --pin again'
        $unpacked = Expand-Plugin $base $archive $list $folder $remedy
        $place = [IO.Path]::Combine($cache, [IO.Path]::GetFileName($unpacked))
        try {
            # One rename, which fails if another copy of this script was first.
            [IO.Directory]::Move($unpacked, $place)
        } catch {
            if (-not [IO.File]::Exists([IO.Path]::Combine($place, "$program.exe"))) {
                throw "cannot fill ${place}: remove it, and try again. $($_.Exception.Message)"
            }
        }
    }
}

function Invoke-Main([string[]] $arguments) {
    if ($arguments.Count -eq 3 -and $arguments[0] -eq '--fetch') {
        Save-PinnedPlugin $PSScriptRoot $arguments[1] $arguments[2]
        return
    }
    if ($arguments.Count -eq 0 -or -not (Test-BaseUrl $arguments[0])) {
        throw 'usage: install.ps1 <base URL of the archives> [--pin | arguments of `install`]'
    }
    $base = $arguments[0].TrimEnd('/')
    $options = @($arguments | Select-Object -Skip 1)
    if ($options -notcontains '--pin') {
        Install-Plugin $base $options
    } elseif ($options.Count -eq 1) {
        Write-Pin $base
    } else {
        throw '--pin takes no other arguments'
    }
}

# The work starts here, so that a download of this script that is cut short does nothing.
try {
    Invoke-Main $args
} catch {
    # In a script that is no file, `exit` would close the user's shell.
    if (-not $MyInvocation.MyCommand.PSObject.Properties['Path']) { throw }
    [Console]::Error.WriteLine("error: $($_.Exception.Message)")
    exit 1
}
