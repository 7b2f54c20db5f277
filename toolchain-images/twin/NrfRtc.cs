using System;
using System.Linq;
using Antmicro.Renode.Core;

namespace Tussock;

/// It counts only while the slow clock runs, and that is as far off as an RC oscillator may be.
sealed class NrfRtc(Machine machine, Func<bool> hasClock) : Counter(machine, 33_301)
{
    const long Ticked = 0x100, Overflowed = 0x104, Matched = 0x140, Enabled = 0x304, Routed = 0x344, Value = 0x504, Prescaler = 0x508, Compare = 0x540;
    const ulong Mask = 0xff_ffff;

    readonly Registers words = new([]);
    bool runs;

    protected override bool Runs => runs && hasClock();

    protected override bool Interrupts => Enumerable.Range(0, 20).Any(bit => (words[Enabled] >> bit & 1) != 0 && words[Ticked + 4 * bit] != 0);

    /// An event that nothing asks for does not happen.
    bool IsWanted(long offset) => ((words[Enabled] | words[Routed]) >> (int)(offset - Ticked) / 4 & 1) != 0;

    protected override ulong TicksToEvent() =>
        IsWanted(Ticked) ? 1 : Enumerable.Range(0, 4).Select(at => words[Compare + 4 * at]).Append(0u).Min(next => ((next - Count - 1) & Mask) + 1);

    protected override void AtEvent()
    {
        Count &= Mask;
        var matches = Enumerable.Range(0, 4).Where(at => (words[Compare + 4 * at] & Mask) == Count).Select(at => Matched + 4 * at);
        foreach (var offset in matches.Concat(Count == 0 ? [Ticked, Overflowed] : [Ticked]).Where(IsWanted))
        {
            words[offset] = 1;
        }
    }

    protected override uint Read(long offset) => offset == Value ? (uint)Count : words[offset is Enabled + 4 or Routed + 4 ? offset - 4 : offset];

    protected override bool Write(long offset, uint value)
    {
        switch (offset)
        {
            case 0x00: (runs, Divider) = (true, (words[Prescaler] & 0xfff) + 1); break;
            case 0x04: runs = false; break;
            case 0x08: Count = 0; break;
            case 0x0c: Count = Mask - 15; break;
            case Enabled or Routed: words[offset] |= value; break;
            case Enabled + 4 or Routed + 4: words[offset - 4] &= ~value; break;
            default: words[offset] = value; break;
        }
        return true;
    }

    public override void Reset()
    {
        words.Reset();
        runs = false;
        base.Reset();
    }
}
