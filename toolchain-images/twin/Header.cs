using System.Collections.Generic;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.SPI;
using Antmicro.Renode.Peripherals.UART;

namespace Tussock;

/// What is wired to a board's SPI and UART. Each is looped back until the host first uses its far end.
sealed class Header
{
    /// Together they are 115,200 baud.
    const int BurstBytes = 4, Hertz = 2880;
    const int MostWaitingBytes = 1 << 16;

    readonly Machine machine;
    readonly List<IUART> uarts = [];
    readonly Queue<byte> toBoard = [];
    readonly List<byte> fromBoard = [];
    IManagedThread? line;

    public Header(Machine machine) => this.machine = machine;

    public W5500? Ethernet { get; set; }

    sealed class Bus(Header header) : ISPIPeripheral
    {
        public byte Transmit(byte value) => header.Ethernet?.Transmit(value) ?? value;

        public void FinishTransmission() { }

        public void Reset() { }
    }

    public ISPIPeripheral NewBus() => new Bus(this);

    public void Add(IUART uart)
    {
        uarts.Add(uart);
        uart.CharReceived += value =>
        {
            if (line == null)
            {
                uart.WriteChar(value);
            }
            else if (fromBoard.Count < MostWaitingBytes)
            {
                fromBoard.Add(value);
            }
        };
    }

    /// Queues bytes for the UART, and gives those that it has sent.
    public byte[] Exchange(byte[] bytes)
    {
        (line ??= machine.ObtainManagedThread(Deliver, Hertz)).Start();
        for (var at = 0; at < bytes.Length && toBoard.Count < MostWaitingBytes; at++)
        {
            toBoard.Enqueue(bytes[at]);
        }
        var all = fromBoard.ToArray();
        fromBoard.Clear();
        return all;
    }

    void Deliver()
    {
        for (var count = 0; count < BurstBytes && toBoard.TryDequeue(out var value); count++)
        {
            uarts.ForEach(uart => uart.WriteChar(value));
        }
    }
}
