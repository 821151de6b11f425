# Windows programs, 32-bit and 64-bit, under Wine. Extend it with your own program and installer.
version: 1
name: wine
base: desktop

packages:
  - fonts-liberation
  - fonts-wine
  - wine
  - wine32:i386
  - wine64

commands:
  # Wine's first start makes its C: drive, which takes minutes in a guest. It must not offer to
  # download Mono or Gecko, since nobody is there to answer. Its theme is turned off: painting
  # it was nine tenths of Notepad's work for a key.
  - user: user
    command: |
      WINEDLLOVERRIDES='mscoree=;mshtml=' wineboot --init
      wine reg add 'HKCU\Software\Microsoft\Windows\CurrentVersion\ThemeManager' \
        /v ThemeActive /d 0 /f
      wineserver --wait

launchers:
  - {label: Terminal, command: xterm}
  - {label: Notepad, command: wine notepad}
  - {label: Files, command: wine explorer}

# With its server kept running, a Windows program starts without Wine booting first.
start:
  - {command: wineserver --persistent; wine notepad, window: Notepad}
