using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;

namespace Tussock;

/// It counts up, and has no pins.
sealed class Stm32Timer(Machine machine, uint most) : Counter(machine, 1)
{
    const long Control = 0x00, Enabled = 0x0c, Status = 0x10, Cause = 0x14, Value = 0x24, Prescaler = 0x28, Reload = 0x2c, Compare = 0x34;
    const uint OnlyOverflowInterrupts = 4, OnePulse = 8;

    readonly Registers words = new(new() { [Reload] = most });
    readonly uint most = most;

    protected override bool Runs => (words[Control] & 1) != 0 && words[Reload] != 0;

    protected override bool Interrupts => (words[Status] & words[Enabled] & 0x1f) != 0;

    protected override ulong TicksToEvent() =>
        Enumerable.Range(0, 4).Select(at => (ulong)words[Compare + 4 * at]).Append(words[Reload] + 1ul).Append(most + 1ul).Where(next => next > Count).Min() - Count;

    protected override void AtEvent()
    {
        if (Count == words[Reload] + 1ul || Count > most)
        {
            Update(true);
            words[Control] &= (words[Control] & OnePulse) != 0 ? ~1u : ~0u;
        }
        for (var at = 0; at < 4; at++)
        {
            words[Status] |= words[Compare + 4 * at] == Count ? 2u << at : 0;
        }
    }

    /// The share of the time for which each output in the first PWM mode is high.
    public IEnumerable<double> Duties(bool hasBreaks)
    {
        bool Modulates(int at) => (words[0x20] >> 4 * at & 3) == 1 && (words[0x18 + at / 2 * 4] >> 8 * (at % 2) & 0x73) == 0x60;
        var drives = Runs && (!hasBreaks || (words[0x44] & 1 << 15) != 0);
        return Enumerable.Range(0, 4).Where(at => drives && Modulates(at)).Select(at => words[Compare + 4 * at] / (words[Reload] + 1.0));
    }

    void Update(bool interrupts)
    {
        (Count, Divider) = (0, (words[Prescaler] & 0xffff) + 1);
        words[Status] |= interrupts ? 1u : 0;
    }

    protected override uint Read(long offset) => offset == Value ? (uint)Count : words[offset];

    protected override bool Write(long offset, uint value)
    {
        switch (offset)
        {
            case Status: words[Status] &= value; return false;
            case Cause when (value & 1) != 0: Update((words[Control] & OnlyOverflowInterrupts) == 0); break;
            case Value: Count = value & most; break;
            default: words[offset] = value & most; break;
        }
        return true;
    }

    public override void Reset()
    {
        words.Reset();
        base.Reset();
    }
}
