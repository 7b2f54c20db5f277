using System;

namespace Tussock;

/// EXTI. Renode's own has interrupts, and no events.
sealed class Stm32Edges(Action<uint> showPending, Action raiseEvent) : Device
{
    const long Interrupts = 0x00, Events = 0x04, OnRising = 0x08, OnFalling = 0x0c, Software = 0x10, Pending = 0x14;

    readonly Registers words = new([]);

    public void Edge(int line, bool rises) => Raise(words[rises ? OnRising : OnFalling] & 1u << line);

    void Raise(uint lines)
    {
        words[Pending] |= lines & words[Interrupts];
        showPending(words[Pending] & words[Interrupts]);
        if ((lines & words[Events]) != 0)
        {
            raiseEvent();
        }
    }

    public override uint ReadDoubleWord(long offset) => words[offset];

    public override void WriteDoubleWord(long offset, uint value)
    {
        words[offset] = offset switch { Pending => words[Pending] & ~value, Software => 0, _ => value };
        Raise(offset == Software ? value : 0);
    }

    public override void Reset()
    {
        words.Reset();
        showPending(0);
    }
}
