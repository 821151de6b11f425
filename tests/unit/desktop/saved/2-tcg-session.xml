<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>hotdesk-5bb3e0e8-mch_example</name>
  <title>Hotdesk in /srv/hotdesk</title>
  <memory unit='MiB'>1024</memory>
  <vcpu>2</vcpu>
  <os><type arch='x86_64' machine='pc-i440fx-7.2'>hvm</type></os>
  <features><acpi/></features>
  <on_reboot>restart</on_reboot>
  <devices>
    <emulator>/scratch/hotdesk-qemu</emulator>
    <controller type='usb' model='none'/>
    <memballoon model='none'/>
  </devices>
  <qemu:commandline>
    <qemu:arg value='--hotdesk'/>
    <qemu:arg value='/scratch/mch_example'/>
    <qemu:arg value='qemu-system-x86_64'/>
    <qemu:arg value='-name'/>
    <qemu:arg value='mch_example'/>
    <qemu:arg value='-S'/>
    <qemu:arg value='-nodefaults'/>
    <qemu:arg value='-no-user-config'/>
    <qemu:arg value='-sandbox'/>
    <qemu:arg value='on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny'/>
    <qemu:arg value='-action'/>
    <qemu:arg value='shutdown=pause'/>
    <qemu:arg value='-machine'/>
    <qemu:arg value='pc-i440fx-7.2,memory-backend=pc.ram,suppress-vmdesc=on,usb=off,vmport=off,smm=off,dump-guest-core=off,mem-merge=off'/>
    <qemu:arg value='-accel'/>
    <qemu:arg value='tcg,tb-size=256'/>
    <qemu:arg value='-m'/>
    <qemu:arg value='1024'/>
    <qemu:arg value='-object'/>
    <qemu:arg value='memory-backend-file,id=pc.ram,size=1024M,share=off,mem-path=/proc/self/fd/7'/>
    <qemu:arg value='-chardev'/>
    <qemu:arg value='socket,id=qmp,fd=3,server=on,wait=off'/>
    <qemu:arg value='-chardev'/>
    <qemu:arg value='socket,id=agent,fd=4,server=on,wait=off'/>
    <qemu:arg value='-chardev'/>
    <qemu:arg value='socket,id=guest,fd=5,server=on,wait=off'/>
    <qemu:arg value='-mon'/>
    <qemu:arg value='chardev=qmp,mode=control'/>
    <qemu:arg value='-chardev'/>
    <qemu:arg value='ringbuf,id=console,size=16384'/>
    <qemu:arg value='-netdev'/>
    <qemu:arg value='stream,id=network,server=on,addr.type=fd,addr.str=6'/>
    <qemu:arg value='-blockdev'/>
    <qemu:arg value='null-co,node-name=empty,read-zeroes=on,size=17179869184'/>
    <qemu:arg value='-blockdev'/>
    <qemu:arg value='raw,node-name=disk,file=empty,discard=unmap'/>
    <qemu:arg value='-display'/>
    <qemu:arg value='dbus,p2p=on'/>
    <qemu:arg value='-cpu'/>
    <qemu:arg value='qemu64'/>
    <qemu:arg value='-smp'/>
    <qemu:arg value='2'/>
    <qemu:arg value='-rtc'/>
    <qemu:arg value='base=utc'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='virtio-gpu-pci,addr=2,id=screen'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='virtio-blk-pci,addr=3,bootindex=1,werror=enospc,drive=disk'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='virtio-keyboard-pci,addr=4'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='virtio-tablet-pci,addr=5'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='virtio-net-pci,addr=6,netdev=network,guest_announce=off,mac=52:54:00:12:34:56,romfile='/>
    <qemu:arg value='-device'/>
    <qemu:arg value='virtio-rng-pci,addr=7'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='virtio-serial-pci,addr=8,max_ports=4'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='virtserialport,nr=1,id=agent,chardev=agent,name=org.qemu.guest_agent.0'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='virtserialport,nr=2,id=guest,chardev=guest,name=org.hotdesk.guest.0'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='isa-serial,chardev=console'/>
    <qemu:arg value='-chardev'/>
    <qemu:arg value='socket,id=data,fd=12,server=on,wait=off'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='virtserialport,nr=3,id=data,chardev=data,name=org.hotdesk.data.0'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='virtio-balloon-pci,addr=9,free-page-reporting=on'/>
    <qemu:arg value='-incoming'/>
    <qemu:arg value='defer'/>
  </qemu:commandline>
</domain>
