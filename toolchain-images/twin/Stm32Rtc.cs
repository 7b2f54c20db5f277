using System;
using Antmicro.Renode.Core;

namespace Tussock;

/// The fraction of a second and the wake-up timer, with no calendar.
sealed class Stm32Rtc(Machine machine, uint lsiHz, Func<bool> hasClock, Func<bool> isWritable) : Counter(machine, lsiHz)
{
    const long Control = 0x08, Status = 0x0c, Prescalers = 0x10, WakeAfter = 0x14, Key = 0x24, Fraction = 0x28;
    const uint ReadsDirectly = 1 << 5, Wakes = 1 << 10, PassesOn = 1 << 14, IsSetUp = 1 << 7, HasWoken = 1 << 10;

    readonly Registers words = new(new() { [Prescalers] = 0x7f_00ff, [WakeAfter] = 0xffff });
    ulong started, due;
    uint keys;

    protected override bool Runs => hasClock();

    protected override bool Interrupts => (words[Status] & HasWoken) != 0 && (words[Control] & PassesOn) != 0;

    bool IsWaking => (words[Control] & Wakes) != 0;

    bool IsStopped => (words[Status] & IsSetUp) != 0;

    ulong Period => (words[WakeAfter] + 1ul) * (16u >> (int)(words[Control] & 3));

    protected override ulong TicksToEvent() => IsWaking ? due - Count : uint.MaxValue;

    protected override void AtEvent()
    {
        words[Status] |= IsWaking ? HasWoken : 0;
        due = Count + Period;
    }

    protected override uint Read(long offset)
    {
        var (last, divisor) = (words[Prescalers] & 0x7fff, (words[Prescalers] >> 16 & 0x7f) + 1);
        return offset switch
        {
            Status => words[Status] | (Runs && IsStopped ? 1u << 6 : 0) | (Runs && !IsWaking ? 1u << 2 : 0),
            Fraction when !IsStopped && (words[Control] & ReadsDirectly) != 0 => last - (uint)((Count - started) / divisor % (last + 1)),
            _ => words[offset],
        };
    }

    protected override bool Write(long offset, uint value)
    {
        var isOpen = keys == 0xca53;
        switch (offset)
        {
            case var _ when !isWritable(): break;
            case Key: keys = (keys << 8 | value & 0xff) & 0xffff; break;
            case Status:
                started = IsStopped ? Count : started;
                words[Status] = words[Status] & value & HasWoken | (isOpen ? value : words[Status]) & IsSetUp;
                break;
            case Control when isOpen:
                var wasWaking = IsWaking;
                words[Control] = wasWaking ? value & ~7u | words[Control] & 7 : value;
                due = wasWaking ? due : Count + Period;
                break;
            case Prescalers when isOpen && IsStopped:
            case WakeAfter when isOpen && !IsWaking: words[offset] = value; break;
        }
        return true;
    }

    public override void Reset()
    {
        words.Reset();
        (started, keys) = (0, 0);
        base.Reset();
    }
}
