"""A unit's blocks: its functions, inlined calls and lexical blocks, looked up by address."""

cimport cython
from libc.stdint cimport UINT64_MAX

from dlcov.binary._buffers cimport count_up_to, item, push, sort_from
from dlcov.binary.dwarf._abbreviations cimport *
from dlcov.binary.dwarf._forms cimport FORM_DATA4, FORM_DATA8, FORM_LOCLISTX, FORM_SEC_OFFSET
from dlcov.binary.dwarf._ranges cimport Range


cdef struct BlockRange:
    uint64_t start
    uint64_t end
    int64_t block


@cython.final
cdef class Blocks:
    """Add the blocks in the order of their DIEs, then call `settle`."""

    def __init__(self, file_index):
        self.file_index = file_index
        self.blocks = Vector(sizeof(Block))
        self.ranges = Vector(sizeof(BlockRange))
        self.stretches = Vector(sizeof(BlockStretch))

    cdef int64_t add(
        self, DwarfUnit unit, const Die* die, int64_t parent, int64_t origin, Vector ranges
    ) except -2:
        """Return the block that a DIE's children are in. A DIE without code makes none."""
        if ranges.count == 0:
            return parent
        cdef const Range* found = <Range*>item(ranges, 0)
        cdef Block block = Block(NO_BLOCK, origin, found.start, found.end, -1, 0)
        cdef BlockRange* last = NULL
        if die.shape.tag != TAG_SUBPROGRAM and parent != NO_BLOCK:
            block = (<Block*>item(self.blocks, parent))[0]
            block.parent, block.origin = parent, origin
        if block.call_line == 0 and has(die.shape, CALL_LINE) and has(die.shape, CALL_FILE):
            block.call_file = self.file_index(unit, die.values[<int>CALL_FILE].number)
            block.call_line = <uint32_t>die.values[<int>CALL_LINE].number
        for index in range(ranges.count):
            found = <Range*>item(ranges, index)
            if last != NULL and last.end == found.start:
                last.end = found.end
            else:
                last = <BlockRange*>push(self.ranges)
                last[0] = BlockRange(found.start, found.end, self.blocks.count)
        (<Block*>push(self.blocks))[0] = block
        return self.blocks.count - 1

    cdef int note_variable(self, DwarfUnit unit, const Abbreviation* shape) except -1:
        cdef const Attribute* attribute
        for index in range(shape.first_attribute, shape.first_attribute + shape.attribute_count):
            attribute = <Attribute*>item(unit.abbreviations.attributes, index)
            if attribute.slot == LOCATION:
                self.has_location_lists |= attribute.form in (
                    FORM_SEC_OFFSET, FORM_LOCLISTX, FORM_DATA4, FORM_DATA8
                )
        return 0

    cdef int settle(self) except -1:
        """Flatten the nested ranges into stretches."""
        cdef Vector around = Vector(sizeof(BlockRange))
        cdef BlockRange following
        cdef BlockRange* innermost
        cdef uint64_t reached = 0
        # At one address a block stays before those inside it, which were added later.
        sort_from(self.ranges, 0)
        (<BlockRange*>push(around))[0] = BlockRange(0, UINT64_MAX, NO_BLOCK)
        self.start_stretch(0, NO_BLOCK)
        for index in range(self.ranges.count + 1):
            following = BlockRange(UINT64_MAX, UINT64_MAX, NO_BLOCK)
            if index < self.ranges.count:
                following = (<BlockRange*>item(self.ranges, index))[0]
            innermost = <BlockRange*>item(around, around.count - 1)
            while around.count > 1 and innermost.end <= following.start:
                reached = max(reached, innermost.end)
                around.count -= 1
                innermost = <BlockRange*>item(around, around.count - 1)
                self.start_stretch(reached, innermost.block)
            (<BlockRange*>push(around))[0] = following
            self.start_stretch(following.start, following.block)
        return 0

    cdef int start_stretch(self, uint64_t start, int64_t block) except -1:
        cdef size_t count = self.stretches.count
        if count and (<BlockStretch*>item(self.stretches, count - 1)).start == start:
            self.stretches.count -= 1
        (<BlockStretch*>push(self.stretches))[0] = BlockStretch(start, block)
        return 0

    cdef int64_t block_at(self, uint64_t address, size_t* hint) except -2:
        """Return the innermost block. `hint`, at first 0, makes ascending addresses cheap."""
        cdef size_t index = hint[0], count = self.stretches.count
        if (<BlockStretch*>item(self.stretches, index)).start <= address:
            for index in range(index, min(index + 4, count - 1)):
                if (<BlockStretch*>item(self.stretches, index + 1)).start > address:
                    hint[0] = index
                    return (<BlockStretch*>item(self.stretches, index)).block
        hint[0] = count_up_to(self.stretches, 0, count, address) - 1
        return (<BlockStretch*>item(self.stretches, hint[0])).block
