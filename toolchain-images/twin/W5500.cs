using System;
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Peripherals.SPI;

namespace Tussock;

/// A W5500 whose cable is plugged in, as far as its first socket goes, and only in the mode for raw frames.
sealed class W5500(Action<bool> driveInterrupt) : ISPIPeripheral
{
    const int Common = 0, Socket = 1, Sending = 2, Receiving = 3;
    const int Mode = 0x00, Mac = 0x09, Unmasked = 0x18, Phy = 0x2e, Version = 0x39;
    const int Command = 0x01, Events = 0x02, Free = 0x20, SendFrom = 0x22, SendTo = 0x24, Waiting = 0x26, ReadTo = 0x28, EventMask = 0x2c;
    const byte Open = 0x01, Send = 0x20, Receive = 0x40, Received = 4, Raw = 4, Filtered = 0x80;
    const int BufferBytes = 0x4000;

    readonly byte[][] blocks = [.. Enumerable.Range(0, 4).Select(_ => new byte[BufferBytes])];
    readonly Queue<byte[]> sent = [];
    bool isSelected, isOpen;
    int position, address, control;
    ushort receivedTo;

    ushort this[int register]
    {
        get => (ushort)(blocks[Socket][register] << 8 | blocks[Socket][register + 1]);
        set => (blocks[Socket][register], blocks[Socket][register + 1]) = ((byte)(value >> 8), (byte)value);
    }

    public void Select(bool selects) => (isSelected, position) = (selects, selects && isSelected ? position : 0);

    /// A transfer is an address in two bytes, a byte with the block and the direction, and then data.
    public byte Transmit(byte value)
    {
        switch (isSelected ? position++ : -1)
        {
            case < 0: return 0xff;
            case 0 or 1: address = (address << 8 | value) & 0xffff; return 0;
            case 2: control = value; return 0;
        }
        var (block, at) = (control >> 3 & 3, address++ % BufferBytes);
        if ((control & 4) == 0)
        {
            return (block, at) switch { (Common, Version) => 4, (Common, Phy) => 0xbf, _ => blocks[block][at] };
        }
        switch (block, at)
        {
            case (Common, Mode) when value >= 0x80: Array.ForEach(blocks, bytes => Array.Clear(bytes)); (isOpen, receivedTo) = (false, 0); break;
            case (Socket, Command): Obey(value); break;
            case (Socket, Events): blocks[Socket][Events] &= (byte)~value; break;
            default: blocks[block][at] = value; break;
        }
        ShowEvents();
        return 0;
    }

    void Obey(byte command)
    {
        if (command == Open)
        {
            (isOpen, this[Free]) = ((blocks[Socket][Mode] & 15) == Raw, BufferBytes);
        }
        else if (command == Send && isOpen)
        {
            var length = (ushort)(this[SendTo] - this[SendFrom]);
            sent.Enqueue([.. Enumerable.Range(this[SendFrom], length).Select(at => blocks[Sending][at % BufferBytes])]);
            this[SendFrom] = this[SendTo];
        }
        else if (command == Receive)
        {
            CountWaiting();
        }
    }

    void CountWaiting()
    {
        this[Waiting] = (ushort)(receivedTo - this[ReadTo]);
        blocks[Socket][Events] |= this[Waiting] > 0 ? Received : (byte)0;
    }

    void ShowEvents() => driveInterrupt((blocks[Common][Unmasked] & 1) == 0 || (blocks[Socket][Events] & blocks[Socket][EventMask]) == 0);

    /// Takes a frame from the cable, unless it is empty, and gives the oldest that has been sent.
    public byte[] Exchange(byte[] frame)
    {
        var length = frame.Length + 2;
        var isWanted = frame.Length >= 14 && ((blocks[Socket][Mode] & Filtered) == 0 || (frame[0] & 1) == 1 || frame.AsSpan(0, 6).SequenceEqual(blocks[Common].AsSpan(Mac, 6)));
        if (isOpen && isWanted && this[Waiting] + length <= BufferBytes)
        {
            foreach (var value in (byte[])[(byte)(length >> 8), (byte)length, .. frame])
            {
                blocks[Receiving][receivedTo++ % BufferBytes] = value;
            }
            CountWaiting();
        }
        ShowEvents();
        return sent.TryDequeue(out var oldest) ? oldest : [];
    }

    public void FinishTransmission() { }

    /// The board's reset does not reach it.
    public void Reset() { }
}
