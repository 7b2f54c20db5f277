using System;
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.GPIOPort;
using Antmicro.Renode.Peripherals.Miscellaneous;
using Antmicro.Renode.Peripherals.UART;

namespace Tussock;

/// An nRF52, or an nRF51, whose devices have the same registers as far as they go.
sealed partial class Nrf : Chip
{
    const uint Devices = 0x4000_0000;
    const uint UserConfiguration = 0x1000_1000;

    readonly NRF52840_GPIO[] ports;
    readonly NRF52840_UART uart;
    readonly NRF52840_GPIOTasksEvents edges;
    readonly List<NrfTimer> timers = [];
    bool hasCrystal, hasSlowClock;
    uint receivingPin;

    public Nrf(bool is52, string part, Sizes size) : base(is52, is52 ? 3 : 2, 0, size)
    {
        SetSpeed(size.CoreHz);
        var page = is52 ? 4096u : 1024u;
        var factory = new Dictionary<long, uint> { [0x10] = page, [0x14] = size.FlashBytes / page, [0x60] = Id[0], [0x64] = Id[1] };
        if (is52)
        {
            // The variant is one of those that lock their debug port.
            (factory[0x100], factory[0x104]) = (Convert.ToUInt32(part[3..], 16), 0x4141_4630);
            Machine.SystemBus.Register(Machine.SystemBus.FindMemory(0x2000_0000).Peripheral, new Antmicro.Renode.Peripherals.Bus.BusRangeRegistration(0x80_0000, size.RamBytes));
        }
        Add(new Registers(factory), 0x1000_0000, 0x1000);
        var user = Add(new Antmicro.Renode.Peripherals.Memory.ArrayMemory(0x1000), UserConfiguration, 0x1000);
        void EraseUser() => user.WriteBytes(0, [.. Enumerable.Repeat((byte)0xff, 0x1000)], 0, 0x1000);
        EraseUser();
        Registers? controller = null;
        controller = At(30, new Registers(new() { [0x400] = 1, [0x408] = 1 }, (offset, value) =>
        {
            if (offset == 0x504)
            {
                Flash.SetProgramming(value == 1);
            }
            else if (controller![0x504] == 2 && offset is 0x508 or 0x510)
            {
                Flash.Erase(value & ~(page - 1), page);
            }
            else if (controller[0x504] == 2 && offset == 0x50c)
            {
                Flash.Erase(0, Flash.Size);
                EraseUser();
            }
            return value;
        }));

        var clocks = Own(new NRF_CLOCK(Machine));
        Wire(0, clocks.IRQ);
        At(0, new Watched(clocks, (offset, value) =>
        {
            hasCrystal = value == 1 && offset is 0 or 4 ? offset == 0 : hasCrystal;
            hasSlowClock = value == 1 && offset is 8 or 12 ? offset == 8 : hasSlowClock;
            if ((offset, value) == (4, 1))
            {
                ExpectSleep();
            }
        }));
        uart = At(2, new NRF52840_UART(Machine));
        Wire(2, uart.IRQ);
        AddSerial(uart);
        // Renode's own does not keep that.
        Machine.SystemBus.SetHookBeforePeripheralWrite<uint>(uart, (value, offset) => offset == 0x514 ? receivingPin = value : value);
        ports = [Add(new NRF52840_GPIO(Machine), 0x5000_0500, 0x300), Add(new NRF52840_GPIO(Machine), 0x5000_0800, 0x300)];
        edges = At(6, new NRF52840_GPIOTasksEvents(Machine, ports[0], ports[1]));
        Wire(6, edges.IRQ);
        // Renode takes the level that a channel's first edge leaves from a bit that is meant for outputs.
        Machine.SystemBus.SetHookBeforePeripheralWrite<uint>(edges, (value, offset) =>
            offset is >= 0x510 and < 0x530 && (value & 3) == 1 && ports[value >> 13 & 1].Pins[value >> 8 & 31].InputValue ? value | 1 << 20 : value);
        Wire(13, At(13, new NRF52840_RNG(Machine)).IRQ);
        foreach (var id in is52 ? [8, 9, 10, 26, 27] : new[] { 8, 9, 10 })
        {
            timers.Add(At(id, new NrfTimer(Machine, id < 26 ? 4 : 6)));
            Wire(id, timers[^1].IRQ);
        }
        foreach (var id in is52 ? [11, 17, 36] : new[] { 11, 17 })
        {
            Wire(id, At(id, new NrfRtc(Machine, () => hasSlowClock)).IRQ);
        }
        if (is52)
        {
            var second = At(40, new NRF52840_UART(Machine, easyDMA: true));
            Wire(40, second.IRQ);
            Header.Add(second);
        }
        AddPeripherals(is52);
    }

    /// A device's ID gives its address and its interrupt.
    T At<T>(int id, T device) where T : Antmicro.Renode.Peripherals.Bus.IBusPeripheral => Add(device, Devices + 0x1000 * (uint)id, 0x1000);

    void Wire(int id, GPIO line) => line.Connect(Nvic, id);

    public override void Reset()
    {
        (hasCrystal, hasSlowClock, receivingPin) = (false, false, uint.MaxValue);
        Flash.SetProgramming(false);
        base.Reset();
    }

    /// The chip stops them by itself, unless the crystal, a timer, the serial port or a channel for edges is on.
    protected override bool TryStopClocks() =>
        !hasCrystal && !timers.Any(timer => timer.IsPowered) && uart.ReadDoubleWord(0x500) == 0
        && Enumerable.Range(0, 8).All(channel => (edges.ReadDoubleWord(0x510 + 4 * channel) & 3) != 1);

    protected override IEnumerable<int> ReceivingPins => receivingPin < 64 ? [(int)receivingPin] : [];

    protected override void Drive(int pin, bool high) => ports[pin / 32].OnGPIO(pin % 32, high);

    protected override GPIO Output(int pin) => (GPIO)ports[pin / 32].Connections[pin % 32];

    public override bool IsDrivenHigh(int pin) => ((ports[pin / 32].ReadDoubleWord(0x04) & ports[pin / 32].ReadDoubleWord(0x14)) >> (pin % 32) & 1) != 0;
}
