using System;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Timers;
using Antmicro.Renode.Time;

namespace Tussock;

/// A timer whose count is worked out from the time. Renode's own lose matches when their count or their rate is written.
abstract class Counter : Device
{
    const ulong Second = 1_000_000_000;

    public readonly GPIO IRQ = new();
    protected ulong Count;
    protected ulong Divider = 1;

    readonly Machine machine;
    readonly LimitTimer alarm;
    uint hertz;
    ulong since;
    /// Cycles that have not made a whole tick yet, in billionths.
    UInt128 rest;

    protected Counter(Machine machine, uint hertz)
    {
        (this.machine, this.hertz) = (machine, hertz);
        alarm = new LimitTimer(machine.ClockSource, (long)Second, this, "alarm", workMode: WorkMode.OneShot, eventEnabled: true);
        alarm.LimitReached += () =>
        {
            CatchUp();
            Plan();
        };
    }

    protected abstract bool Runs { get; }

    protected abstract bool Interrupts { get; }

    /// At least 1.
    protected abstract ulong TicksToEvent();

    /// The count has just reached that.
    protected abstract void AtEvent();

    protected abstract uint Read(long offset);

    /// Says whether the next event may have come nearer.
    protected abstract bool Write(long offset, uint value);

    public void SetRate(uint rate)
    {
        Sync();
        hertz = Math.Max(rate, 1);
        Plan();
    }

    public override uint ReadDoubleWord(long offset)
    {
        Sync();
        return Read(offset);
    }

    public override void WriteDoubleWord(long offset, uint value)
    {
        Sync();
        if (Write(offset, value))
        {
            Plan();
        }
        IRQ.Set(Interrupts);
    }

    public override void Reset()
    {
        (Count, Divider, rest, alarm.Enabled) = (0, 1, 0, false);
        IRQ.Unset();
    }

    void Sync()
    {
        Chip.SyncTime(machine);
        CatchUp();
    }

    void CatchUp()
    {
        var now = machine.ClockSource.CurrentValue.TotalNanoseconds;
        (rest, since) = (Runs ? rest + (UInt128)(now - since) * hertz : 0, now);
        while (Runs && rest >= Second * Divider)
        {
            var toEvent = TicksToEvent();
            var ticks = (ulong)UInt128.Min(toEvent, rest / (Second * Divider));
            (Count, rest) = (Count + ticks, rest - (UInt128)ticks * Second * Divider);
            if (ticks == toEvent)
            {
                AtEvent();
            }
        }
        IRQ.Set(Interrupts);
    }

    void Plan()
    {
        alarm.Enabled = false;
        if (Runs)
        {
            var whole = (UInt128)TicksToEvent() * Second * Divider;
            alarm.Limit = (ulong)UInt128.Min((whole - UInt128.Min(whole, rest)) / hertz + 1, Second);
            alarm.Value = alarm.Limit;
            alarm.Enabled = true;
        }
    }
}
