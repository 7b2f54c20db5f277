namespace Tussock;

/// The flash interface, with its lock. Every operation is over at once.
sealed class Stm32Flash(bool isF4, Flash flash) : Device
{
    const uint Origin = 0x0800_0000;

    uint access, control, address, lastKey;
    bool isLocked = true;

    public uint WaitStates => access & 15;

    uint Lock => isF4 ? 1u << 31 : 1u << 7;

    uint Start => isF4 ? 1u << 16 : 1u << 6;

    public override void Reset()
    {
        (access, control, lastKey, isLocked) = (0, 0, 0, true);
        flash.SetProgramming(false);
    }

    public override uint ReadDoubleWord(long offset) => (offset, isF4) switch
    {
        (0x00, _) => access,
        (0x10, _) => control | (isLocked ? Lock : 0),
        // The options of a new chip: no protection, and a watchdog that is off.
        (0x14, true) => 0x0fff_aaed,
        (0x1c, false) => 0xffff_ff00,
        _ => 0,
    };

    public override void WriteDoubleWord(long offset, uint value)
    {
        switch (offset)
        {
            case 0x00: access = value; break;
            case 0x04: (isLocked, lastKey) = (isLocked && (lastKey, value) != (0x4567_0123, 0xcdef_89ab), value); break;
            case 0x14: address = value; break;
            case 0x10 when !isLocked:
                (control, isLocked) = (value & ~(Lock | Start), (value & Lock) != 0);
                flash.SetProgramming((control & 1) != 0);
                if ((value & Start) != 0)
                {
                    Erase();
                }
                break;
        }
    }

    void Erase()
    {
        var sector = control >> 3 & 15;
        var (offset, bytes) = (control & 6, isF4, sector) switch
        {
            (2, false, _) => ((address - Origin) & ~0x7ffu, 0x800u),
            (2, _, < 4) => (sector << 14, 0x4000u),
            (2, _, 4) => (0x1_0000u, 0x1_0000u),
            (2, _, _) => ((sector - 4) << 17, 0x2_0000u),
            (4, _, _) => (0u, flash.Size),
            _ => (0u, 0u),
        };
        flash.Erase(Origin + offset, bytes);
    }
}
