"""unshare_symbols.py LIBRARY: makes the GNU-unique symbols of an x86-64 shared library weak.

The loader gives each such symbol one address in the whole process, whichever library defines it.
AMD's LLVM would so share variables with the older LLVM that the real runtime loads, and both would
corrupt them. Neither objcopy nor patchelf changes the binding of a dynamic symbol.
"""

import mmap
import struct
import sys

SHT_DYNSYM, STB_WEAK, STB_GNU_UNIQUE = 11, 2, 10
SECTION_BYTES, SYMBOL_BYTES, INFO_OFFSET = 64, 24, 4

with open(sys.argv[1], "r+b") as file, mmap.mmap(file.fileno(), 0) as elf:
    table, count = struct.unpack_from("<40xQ12xH", elf)
    for section in range(count):
        kind, start, size = struct.unpack_from("<4xI16xQQ", elf, table + section * SECTION_BYTES)
        if kind == SHT_DYNSYM:
            # The high half of a symbol's info byte is its binding, and the low half its type.
            for info in range(start + INFO_OFFSET, start + size, SYMBOL_BYTES):
                if elf[info] >> 4 == STB_GNU_UNIQUE:
                    elf[info] = STB_WEAK << 4 | elf[info] & 0xF
