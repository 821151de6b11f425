# The smallest installer. From a disc it shows a white screen, waits for a digit, writes itself and
# that digit to the disk's first sector, and reboots. From the disk it shows the digit's colour.
        .code16
start:  ljmp $0, $main
main:   xor %ax, %ax
        mov %ax, %ds
        mov %ax, %es
        mov %dl, drive
        mov $0x13, %ax          # 320x200, with a byte for each pixel
        int $0x10
        push %es
        push $0xa000
        pop %es
        xor %di, %di
        mov $64000, %cx
        mov colour, %al
        rep stosb
        pop %es
        cmpb $0x80, drive
        jne install
rest:   hlt
        jmp rest

install:
        xor %ah, %ah
        int $0x16
        sub $'0', %al
        mov %al, colour
        mov $0x0301, %ax        # write one sector, the first, of the first disk
        mov $1, %cx
        mov $0x80, %dx
        mov $start, %bx
        int $0x13
        mov $0xfe, %al          # reset
        out %al, $0x64

drive:  .byte 0
colour: .byte 15
        .org 510
        .word 0xaa55
