using System;
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;

namespace Tussock;

/// Empties the trace's rings during a run, whenever one fills, so that a burst loses nothing.
sealed class Spill(Machine machine, uint block, Func<uint, int, bool> isRam)
{
    /// No program fills three quarters of a ring in this time.
    public const uint Hertz = 8000;

    readonly List<byte>[] kept = [[], [], []];

    public void Look()
    {
        var bus = machine.SystemBus;
        var words = bus.ReadBytes(block, 96).Chunk(4).Select(word => BitConverter.ToUInt32(word)).ToArray();
        var rings = Enumerable.Range(1, 3).Select(at => (Buffer: words[6 * at + 1], Size: words[6 * at + 2], Write: words[6 * at + 3], Read: words[6 * at + 4])).ToArray();
        var isValid = words[0] == 0x4747_4553 && rings.All(it => it.Size <= 1 << 16 && Math.Max(it.Write, it.Read) < it.Size && isRam(it.Buffer, (int)it.Size));
        if (!isValid || rings.All(it => (it.Write + it.Size - it.Read) % it.Size < it.Size / 4))
        {
            return;
        }
        foreach (var (index, (buffer, size, write, read)) in rings.Index())
        {
            var ring = bus.ReadBytes(buffer, (int)size);
            kept[index].AddRange(write >= read ? ring[(int)read..(int)write] : [.. ring[(int)read..], .. ring[..(int)write]]);
            bus.WriteDoubleWord(block + 24 * (uint)index + 40, write);
        }
    }

    public byte[] Take(uint channel)
    {
        var all = kept[channel].ToArray();
        kept[channel].Clear();
        return all;
    }
}
