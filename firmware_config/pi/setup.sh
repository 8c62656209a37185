#!/bin/bash
# Sets up a Raspberry Pi 4 or 5, on 64-bit Raspberry Pi OS Lite (Bookworm or Trixie), to run the payload at boot.
# Run it from a checkout: sudo firmware_config/pi/setup.sh
# Run it again to upgrade. It keeps the settings, the outbox and the recordings.
set -euo pipefail

# Takes the Pi's model and its boot folder. Gives the header's UART to the autopilot, with no login on it.
configure_uart() {
    local model=$1 boot=$2 lines
    case $model in
        # A regulator cannot announce its current, and without that a Pi 5 gives its USB ports only 600 mA.
        *"Pi 5"*) lines=$'dtparam=uart0=on\nusb_max_current_enable=1' ;;
        # Otherwise the header gets the mini UART, which loses bytes at speed.
        *) lines=$'enable_uart=1\ndtoverlay=disable-bt' ;;
    esac
    sed -i -e '/^# barnowl begin$/,/^# barnowl end$/d' "$boot/config.txt"
    sed -i -e "\$a\\" "$boot/config.txt"
    printf '# barnowl begin\n[all]\n%s\n# barnowl end\n' "$lines" >> "$boot/config.txt"
    sed -i -E 's/console=(serial0|ttyAMA0|ttyS0)(,[0-9a-z]+)? ?//g' "$boot/cmdline.txt"
}

# Takes the checkout and where to install it. Raspberry Pi OS has too old a Python, so uv fetches one beside that.
install_package() {
    local checkout=$1 target=$2
    local -x UV_PYTHON_INSTALL_DIR=$target-tools/python UV_NO_CACHE=1
    python3 -m venv "$target-tools"
    "$target-tools/bin/pip" install --upgrade uv
    "$target-tools/bin/uv" venv --allow-existing --no-project --python "$(< "$checkout/.python-version")" "$target"
    # The service cannot write there, so it would compile every module at each start.
    "$target-tools/bin/uv" pip install --python "$target" --compile-bytecode --reinstall-package barnowl \
        --constraints "$checkout/constraints.txt" "${checkout}[flight]"
}

install_payload() {
    local here=$1
    apt-get update
    # PyAudio has no wheel for Arm, so it is built against PortAudio's headers.
    apt-get install --yes python3-venv gcc libc6-dev portaudio19-dev alsa-utils v4l-utils
    install_package "$(realpath "$here/../..")" /opt/barnowl
    ln -sf /opt/barnowl/bin/barnowl /usr/local/bin/barnowl

    id barnowl &> /dev/null || useradd --system --home-dir /var/lib/barnowl --shell /usr/sbin/nologin barnowl
    usermod --append --groups dialout,video,audio barnowl
    install -d -o barnowl -g barnowl /var/lib/barnowl
    install -d -m 750 -g barnowl /etc/barnowl
    [[ -e /etc/barnowl/barnowl.toml ]] || install -m 640 -g barnowl "$here/barnowl.toml" /etc/barnowl/
    # So that whoever set it up can copy the recordings off.
    [[ -z ${SUDO_USER:-} ]] || usermod --append --groups barnowl "$SUDO_USER"
    install -m 644 "$here/barnowl.service" /etc/systemd/system/
}

configure_system() {
    # ModemManager seizes an autopilot on USB, and hciuart the Pi 4's UART.
    for service in hciuart ModemManager serial-getty@ttyAMA0; do
        systemctl mask "$service.service"
    done
    # The service is allowed only those kinds of device whose drivers are loaded when it starts.
    printf '%s\n' uvcvideo snd-usb-audio cdc-acm usbserial > /etc/modules-load.d/barnowl.conf
    # Wi-Fi that saves power holds packets back, and one that has given up never rejoins after a flight out of range.
    install -d /etc/NetworkManager/conf.d /etc/systemd/system.conf.d
    printf '[main]\nautoconnect-retries-default=0\n[connection]\nwifi.powersave=2\n' \
        > /etc/NetworkManager/conf.d/barnowl.conf
    printf '[Manager]\nRuntimeWatchdogSec=15\n' > /etc/systemd/system.conf.d/barnowl.conf
    systemctl daemon-reload
    systemctl enable barnowl.service
}

refuse() {
    echo "setup.sh: $1" >&2
    exit 1
}

main() {
    local model='' here
    [[ ! -r /proc/device-tree/model ]] || model=$(tr -d '\0' < /proc/device-tree/model)
    [[ $model == "Raspberry Pi "[45]* ]] || refuse "this is for a Raspberry Pi 4 or 5; run it on the aircraft's Pi"
    [[ $(dpkg --print-architecture) == arm64 && -e /boot/firmware/config.txt ]] \
        || refuse "this needs 64-bit Raspberry Pi OS, Bookworm or later; write that to the card"
    [[ $EUID == 0 ]] || refuse "this changes the system; run it with sudo"
    here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
    install_payload "$here"
    configure_uart "$model" /boot/firmware
    configure_system
    echo "Done. Set the lens and the pairing file in /etc/barnowl/barnowl.toml, then reboot."
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    main
fi
