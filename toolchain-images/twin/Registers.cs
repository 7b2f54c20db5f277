using System;
using System.Collections.Generic;
using Antmicro.Renode.Peripherals.Bus;

namespace Tussock;

/// A device of whole words, to which narrower accesses are fitted.
abstract class Device : IDoubleWordPeripheral, IWordPeripheral, IBytePeripheral
{
    public abstract uint ReadDoubleWord(long offset);

    public abstract void WriteDoubleWord(long offset, uint value);

    public virtual void Reset() { }

    public ushort ReadWord(long offset) => (ushort)(ReadDoubleWord(offset & ~3) >> (8 * (int)(offset & 3)));

    public byte ReadByte(long offset) => (byte)ReadWord(offset);

    /// The rest of the word is written as zeros, since reading it could have an effect.
    public void WriteWord(long offset, ushort value) => WriteDoubleWord(offset & ~3, (uint)value << (8 * (int)(offset & 3)));

    public void WriteByte(long offset, byte value) => WriteWord(offset, value);
}

/// Words that keep what is written to them. `change` may alter that first, and `changed` follows it.
sealed class Registers(Dictionary<long, uint> atReset, Func<long, uint, uint>? change = null, Action? changed = null) : Device
{
    Dictionary<long, uint> words = new(atReset);

    public uint this[long offset]
    {
        get => words.GetValueOrDefault(offset);
        set => words[offset] = value;
    }

    public override uint ReadDoubleWord(long offset) => this[offset];

    public override void WriteDoubleWord(long offset, uint value)
    {
        this[offset] = change?.Invoke(offset, value) ?? value;
        changed?.Invoke();
    }

    public override void Reset() => words = new(atReset);
}

/// Without its clock, a device reads as zeros and takes no write.
sealed class Gate(IDoubleWordPeripheral device, Func<bool> hasClock) : Device
{
    public override uint ReadDoubleWord(long offset) => hasClock() ? device.ReadDoubleWord(offset) : 0;

    public override void WriteDoubleWord(long offset, uint value)
    {
        if (hasClock())
        {
            device.WriteDoubleWord(offset, value);
        }
    }
}

/// Tells of each access before the device has it. A read has no value.
sealed class Watched(IDoubleWordPeripheral device, Action<long, uint?> before) : Device
{
    public override uint ReadDoubleWord(long offset)
    {
        before(offset, null);
        return device.ReadDoubleWord(offset);
    }

    public override void WriteDoubleWord(long offset, uint value)
    {
        before(offset, value);
        device.WriteDoubleWord(offset, value);
    }
}
