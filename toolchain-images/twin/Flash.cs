using System;
using Antmicro.Renode.Peripherals.Memory;

namespace Tussock;

/// To Renode, flash is RAM. This holds it to a chip's rules afterwards, whenever its controller changes mode.
sealed unsafe class Flash
{
    readonly MappedMemory memory;
    readonly uint origin;
    readonly Action<string> complain;
    readonly byte[] settled;
    bool isProgramming;

    /// An STM32F0 refuses to write to a half word that is not erased.
    public bool WritesHalvesOnce;

    public Flash(MappedMemory memory, uint origin, Action<string> complain)
    {
        (this.memory, this.origin, this.complain) = (memory, origin, complain);
        settled = new byte[memory.Size];
        Erase(origin, (uint)memory.Size);
    }

    public uint Size => (uint)settled.Length;

    public void Load(uint address, byte[] bytes)
    {
        bytes.CopyTo(settled, address - origin);
        memory.WriteBytes(address - origin, bytes);
    }

    public void Erase(uint address, uint bytes)
    {
        if (address - origin < Size)
        {
            var erased = new byte[Math.Min(bytes, Size - (address - origin))];
            Array.Fill(erased, (byte)0xff);
            Load(address, erased);
        }
    }

    public void SetProgramming(bool programs)
    {
        if (programs != isProgramming)
        {
            Settle();
        }
        isProgramming = programs;
    }

    void Settle()
    {
        var now = new Span<byte>((void*)memory.GetSegment(0), settled.Length);
        for (var at = 0; (at += now[at..].CommonPrefixLength(settled.AsSpan(at))) < now.Length; at += 2)
        {
            at &= ~1;
            var (before, wanted) = (BitConverter.ToUInt16(settled, at), BitConverter.ToUInt16(now[at..]));
            if (!isProgramming)
            {
                complain($"The flash at 0x{origin + at:x8} was written while its controller did not allow that.");
            }
            var isRefused = !isProgramming || WritesHalvesOnce && before != 0xffff && wanted != 0;
            BitConverter.TryWriteBytes(settled.AsSpan(at), isRefused ? before : (ushort)(before & wanted));
            settled.AsSpan(at, 2).CopyTo(now[at..]);
        }
    }
}
