using System;
using System.Numerics;

namespace Tussock;

/// The first ADC, for single conversions, which end at once. `measure` is given the channel.
sealed class Stm32Adc(bool isF4, Func<int, uint> measure) : Device
{
    const long Status = 0x00, Control = 0x08;
    const uint On = 1, IsReady = 1;

    readonly Registers words = new([]);

    long Data => isF4 ? 0x4c : 0x40;

    uint IsDone => isF4 ? 2u : 4u;

    public override uint ReadDoubleWord(long offset)
    {
        words[Status] &= offset == Data ? ~IsDone : ~0u;
        return words[offset];
    }

    public override void WriteDoubleWord(long offset, uint value)
    {
        var start = isF4 ? 1u << 30 : 4u;
        if (offset == Control && (value & start) != 0 && (words[Control] & On) != 0)
        {
            words[Data] = measure(isF4 ? (int)(words[0x34] & 31) : BitOperations.TrailingZeroCount(words[0x28]));
            words[Status] |= IsDone;
        }
        if (offset == Control && !isF4)
        {
            // A zero does not turn it off, but its second bit does. A calibration is over at once.
            words[Control] = (value & 2) != 0 ? 0 : (words[Control] | value) & On;
            words[Status] |= (value & On) != 0 ? IsReady : 0;
            return;
        }
        words[offset] = offset switch { Status => words[Status] & (isF4 ? value : ~value), Control => value & ~start, _ => value };
    }

    public override void Reset() => words.Reset();
}
