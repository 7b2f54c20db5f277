using System;
using Antmicro.Renode.Peripherals.Bus;

namespace Tussock;

/// An F407's backup SRAM, on a board whose VBAT has a battery.
sealed class Stm32Backup(Func<bool> hasClock, Func<bool> isUnlocked) : IDoubleWordPeripheral, IWordPeripheral, IBytePeripheral
{
    public const uint Bytes = 0x1000;
    const uint RegulatorReady = 1 << 3, RegulatorOn = 1 << 9;

    readonly byte[] contents = new byte[Bytes];
    bool hasRegulator;

    /// Its bits of the power controller's status.
    public uint Status
    {
        get => hasRegulator ? RegulatorOn | RegulatorReady : 0;
        set => hasRegulator = isUnlocked() ? (value & RegulatorOn) != 0 : hasRegulator;
    }

    public void ResetDomain() => Status = 0;

    public void LosePower()
    {
        if (!hasRegulator)
        {
            new Random(2).NextBytes(contents);
        }
    }

    public void Reset() { }

    public byte ReadByte(long offset) => hasClock() && offset < Bytes ? contents[offset] : (byte)0;

    public ushort ReadWord(long offset) => (ushort)(ReadByte(offset) | ReadByte(offset + 1) << 8);

    public uint ReadDoubleWord(long offset) => ReadWord(offset) | (uint)ReadWord(offset + 2) << 16;

    public void WriteByte(long offset, byte value)
    {
        if (hasClock() && isUnlocked() && offset < Bytes)
        {
            contents[offset] = value;
        }
    }

    public void WriteWord(long offset, ushort value)
    {
        WriteByte(offset, (byte)value);
        WriteByte(offset + 1, (byte)(value >> 8));
    }

    public void WriteDoubleWord(long offset, uint value)
    {
        WriteWord(offset, (ushort)value);
        WriteWord(offset + 2, (ushort)(value >> 16));
    }
}
