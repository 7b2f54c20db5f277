using System.Linq;
using Antmicro.Renode.Core;

namespace Tussock;

sealed class NrfTimer(Machine machine, int channels) : Counter(machine, 16_000_000)
{
    const long Matched = 0x140, Shortcuts = 0x200, Enabled = 0x304, Width = 0x508, Prescaler = 0x510, Compare = 0x540;

    readonly Registers words = new(new() { [Prescaler] = 4 });
    bool runs;

    /// It asks for the fast clock until it is shut down.
    public bool IsPowered { get; private set; }

    protected override bool Runs => runs;

    protected override bool Interrupts => Enumerable.Range(0, channels).Any(at => words[Matched + 4 * at] != 0 && (words[Enabled] >> (16 + at) & 1) != 0);

    ulong Mask => (words[Width] & 3) switch { 0 => 0xffff, 1 => 0xff, 2 => 0xff_ffff, _ => 0xffff_ffff };

    protected override ulong TicksToEvent() => Enumerable.Range(0, channels).Min(at => ((words[Compare + 4 * at] - Count - 1) & Mask) + 1);

    protected override void AtEvent()
    {
        var reached = Count & Mask;
        foreach (var at in Enumerable.Range(0, channels).Where(at => (words[Compare + 4 * at] & Mask) == reached))
        {
            words[Matched + 4 * at] = 1;
            Count = (words[Shortcuts] >> at & 1) != 0 ? 0 : Count;
            runs &= (words[Shortcuts] >> (8 + at) & 1) == 0;
        }
    }

    protected override uint Read(long offset) => words[offset == Enabled + 4 ? Enabled : offset];

    protected override bool Write(long offset, uint value)
    {
        switch (offset)
        {
            case 0x00: (runs, IsPowered, Divider) = (true, true, 1ul << (int)(words[Prescaler] & 15)); break;
            case 0x04: runs = false; break;
            case 0x10: (runs, IsPowered, Count) = (false, false, 0); break;
            case 0x0c: Count = 0; break;
            case >= 0x40 and < 0x58: words[Compare + offset - 0x40] = (uint)(Count & Mask); return false;
            case Enabled: words[Enabled] |= value; break;
            case Enabled + 4: words[Enabled] &= ~value; break;
            default: words[offset] = value; break;
        }
        return true;
    }

    public override void Reset()
    {
        words.Reset();
        (runs, IsPowered) = (false, false);
        base.Reset();
    }
}
