# Debian's Chromium, on a blank page. It asks nothing, and sends nothing until it is given a page.
version: 1
name: browser
base: desktop

memory_mib: 2048

packages:
  - chromium
  - fonts-liberation
  - fonts-noto-cjk
  - fonts-noto-color-emoji
  - fonts-noto-core

files:
  # Debian's launcher reads this, so it holds however Chromium is started.
  - path: /etc/chromium.d/hotdesk
    content: |
      # These call home, or else keep a renderer running for the toolbar.
      features=AimEnabled,AutofillServerCommunication,OptimizationHints,PreconnectToSearch
      features=$features,InitialWebUI,PreloadTopChromeWebUI,WebUIOmniboxAimPopup,WebUIOmniboxPopup
      # On a slow host, Chromium would take a process that is still starting for a hung one.
      # No switch turns the last three services off. Chromium refuses to connect to port 1.
      export CHROMIUM_FLAGS="$CHROMIUM_FLAGS
        --remote-debugging-port=9222
        --force-renderer-accessibility
        --start-maximized
        --no-first-run
        --hide-crash-restore-bubble
        --ipc-connection-timeout=600
        --disable-hang-monitor
        --password-store=basic
        --disable-gpu
        --disable-smooth-scrolling
        --disable-background-networking
        --disable-component-update
        --disable-features=$features
        --component-updater=url-source=http://127.0.0.1:1/
        --gcm-checkin-url=http://127.0.0.1:1/
        --gaia-url=http://127.0.0.1:1/"
  - path: /etc/chromium/policies/managed/hotdesk.json
    content: |
      {
        "AutofillAddressEnabled": false,
        "AutofillCreditCardEnabled": false,
        "BackgroundModeEnabled": false,
        "BookmarkBarEnabled": false,
        "BrowserNetworkTimeQueriesEnabled": false,
        "BrowserSignin": 0,
        "CommandLineFlagSecurityWarningsEnabled": false,
        "ComponentUpdatesEnabled": false,
        "DefaultSearchProviderEnabled": false,
        "DnsOverHttpsMode": "off",
        "DNSInterceptionChecksEnabled": false,
        "DownloadDirectory": "/home/user/Downloads",
        "GenAILocalFoundationalModelSettings": 1,
        "HomepageLocation": "about:blank",
        "MetricsReportingEnabled": false,
        "NewTabPageLocation": "about:blank",
        "PasswordManagerEnabled": false,
        "PromotionsEnabled": false,
        "PromptForDownloadLocation": false,
        "SpellcheckEnabled": false,
        "TranslateEnabled": false
      }
  - path: /etc/xdg/mimeapps.list
    content: |
      [Default Applications]
      application/pdf=chromium.desktop
      text/html=chromium.desktop
      x-scheme-handler/http=chromium.desktop
      x-scheme-handler/https=chromium.desktop

commands:
  - {command: mkdir -p Downloads .config/chromium/Default, user: user}
  # With spelling off, Chromium would still download a dictionary.
  - command: >-
      echo '{"spellcheck": {"dictionaries": [], "dictionary": ""}}'
      > .config/chromium/Default/Preferences
    user: user

launchers:
  - {label: Browser, command: chromium}
  - {label: Terminal, command: xterm}

start:
  - {command: 'chromium about:blank', window: '^about:blank - Chromium$'}
