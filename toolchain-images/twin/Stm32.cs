using System;
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.GPIOPort;
using Antmicro.Renode.Peripherals.Memory;
using Antmicro.Renode.Peripherals.Miscellaneous;
using Antmicro.Renode.Peripherals.UART;

namespace Tussock;

/// An STM32F4 or an STM32F0. Renode's own has no clock tree, so its timers keep one rate and no device needs its clock.
sealed partial class Stm32 : Chip
{
    const uint Devices = 0x4000_0000;
    const uint FlashOrigin = 0x0800_0000;
    const long PowerStatus = 4, BackupControl = 0x70;

    readonly bool isF4;
    readonly Stm32Clocks clocks;
    readonly STM32_GPIOPort[] ports;
    readonly Stm32Edges edges;
    readonly Registers power;
    readonly Registers sources = new([]);
    readonly Registers debug;
    readonly Stm32Backup? backup;
    readonly MappedMemory? coreRam;
    readonly List<(Stm32Timer Timer, int Bus)> timers = [];

    public Stm32(bool isF4, string part, Sizes size) : base(isF4, isF4 ? 4 : 2, FlashOrigin, size)
    {
        this.isF4 = isF4;
        Flash.WritesHalvesOnce = !isF4;
        var controller = Add(new Stm32Flash(isF4, Flash), Devices + Either(0x2_2000u, 0x2_3c00u), 0x400);
        power = new Registers(new() { [0] = Either(0u, part.StartsWith("STM32F407") ? 0x4000u : 0x8000u), [PowerStatus] = Either(0u, 0x4000u) }, ChangePower);
        clocks = new Stm32Clocks(isF4, part, size.CrystalHz, () => controller.WaitStates, () => power[0], Now, FollowClocks, Complain);
        Add(new Watched(Own(clocks.Registers), WatchClocks), Devices + Either(0x2_1000u, 0x2_3800u), 0x400);
        Gated(new Watched(Own(power), (_, _) => ShowRegulator()), 0x7000, Stm32Clocks.Apb1, 28);
        Gated(sources, Either(0x1_0000u, 0x1_3800u), Stm32Clocks.Apb2, Either(0, 14));

        var id = part[5..9] switch { "F407" => 0x413u, "F411" => 0x431u, "F412" => 0x441u, _ => 0x448u };
        debug = new Registers(new() { [0] = 0x1000_6000 | id });
        // Only a power-on resets it, so it is not one of the machine's devices.
        Add(new Gate(debug, () => true), Either(0x4001_5800u, 0xe004_2000u), 0x10);
        var kibibytes = size.FlashBytes >> 10;
        var factory = Enumerable.Range(0, 3).ToDictionary(at => Either(0x7acL, 0xa10L) + 4 * at, at => Id[at]);
        factory[Either(0x7cc, 0xa20)] = Either(kibibytes, kibibytes << 16);
        Add(new Registers(factory), Either(0x1fff_f000u, 0x1fff_7000u), 0x1000);

        int[] lines = isF4 ? [6, 7, 8, 9, 10, 23, 23, 23, 23, 23, 40, 40, 40, 40, 40, 40] : [5, 5, 6, 6, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7];
        var groups = Enumerable.Range(0, 16).GroupBy(line => lines[line], line => 1 << line).Select(group => (Mask: group.Sum(), Any: new GPIO(), Line: group.Key)).ToList();
        groups.ForEach(group => group.Any.Connect(Nvic, group.Line));
        void ShowPending(uint pending) => groups.ForEach(group => group.Any.Set((pending & group.Mask) != 0));
        edges = Add(new Stm32Edges(ShowPending, () => Cpu.SetEventFlag(true)), Devices + Either(0x1_0400u, 0x1_3c00u), 0x400);
        // The LSI is well off its nominal 40 or 32 kHz, and within its data sheet.
        var rtc = Add(new Stm32Rtc(Machine, Either(33_311u, 27_311u), () => clocks.FeedsRtc, IsBackupUnlocked), Devices + 0x2800, 0x400);
        rtc.IRQ.AddStateChangedHook(high => edges.Edge(Either(20, 22), high));
        ports = [.. Enumerable.Range(0, Either(6, 8)).Select(port =>
            Gated(new STM32_GPIOPort(Machine), Either(0x800_0000u, 0x2_0000u) + 0x400 * (uint)port, Stm32Clocks.Ahb, Either(17, 0) + port))];

        (uint Offset, int Line, uint Limit)[] all = isF4
            ? [(0x000, 28, uint.MaxValue), (0x400, 29, 0xffff), (0x800, 30, 0xffff), (0xc00, 50, uint.MaxValue), (0x1_0000, 25, 0xffff)]
            : [(0x000, 15, uint.MaxValue), (0x400, 16, 0xffff), (0x1_2c00, 13, 0xffff)];
        foreach (var (offset, line, limit) in all)
        {
            var bus = offset < 0x1_0000 ? Stm32Clocks.Apb1 : Stm32Clocks.Apb2;
            var timer = Gated(new Stm32Timer(Machine, limit), offset, bus, (int)(offset & 0xffff) / 0x400);
            timer.IRQ.Connect(Nvic, line);
            timers.Add((timer, bus));
        }
        AddUsart(Either(0x1_3800u, 0x1_1000u), Stm32Clocks.Apb2, Either(14, 4), Either(27, 37), size.Uart == 1);
        AddUsart(0x4400, Stm32Clocks.Apb1, 17, Either(28, 38), size.Uart == 2);
        AddPeripherals(part);
        if (isF4)
        {
            AddUsart(0x1_1400, Stm32Clocks.Apb2, 5, 71, true);
            Add(new BitBanding(Machine, Devices), 0x4200_0000, 0x200_0000);
        }
        if (part.StartsWith("STM32F407"))
        {
            coreRam = Add(new MappedMemory(Machine, 0x1_0000), 0x1000_0000, 0x1_0000);
            backup = Add(new Stm32Backup(() => clocks.Feeds(Stm32Clocks.Ahb, 18), IsBackupUnlocked), Devices + 0x2_4000, Stm32Backup.Bytes);
        }
    }

    T Either<T>(T f0, T f4) => isF4 ? f4 : f0;

    T Gated<T>(T device, uint offset, int bus, int bit) where T : IDoubleWordPeripheral
    {
        Add(new Gate(Own(device), () => clocks.Feeds(bus, bit)), Devices + offset, 0x400);
        return device;
    }

    void AddUsart(uint offset, int bus, int bit, int line, bool leadsOut)
    {
        IDoubleWordPeripheral usart = Either<Func<IDoubleWordPeripheral>>(() => new STM32F7_USART(Machine, 48_000_000), () => new STM32_UART(Machine))();
        Gated(usart, offset, bus, bit);
        (usart is STM32_UART old ? old.IRQ : ((STM32F7_USART)usart).IRQ).Connect(Nvic, line);
        if (leadsOut)
        {
            Header.Add((IUART)usart);
            return;
        }
        AddSerial((IUART)usart);
        ((IUART)usart).CharReceived += _ => Baud = clocks.BusHz(bus) / Math.Max(1, usart.ReadDoubleWord(Either(0x0c, 0x08)));
    }

    bool IsBackupUnlocked() => (power[0] & 1 << 8) != 0;

    uint ChangePower(long offset, uint value)
    {
        if (offset == PowerStatus && backup != null)
        {
            backup.Status = value;
        }
        return value;
    }

    void ShowRegulator() => power[PowerStatus] = power[PowerStatus] & ~0x208u | (backup?.Status ?? 0);

    void WatchClocks(long offset, uint? value)
    {
        clocks.CatchUp();
        ResetDevices(offset, value ?? 0);
        if (offset == BackupControl && (value >> 16 & 1) == 1)
        {
            backup?.ResetDomain();
        }
    }

    void FollowClocks()
    {
        SetSpeed(clocks.BusHz(Stm32Clocks.Ahb));
        Nvic.Frequency = clocks.BusHz(Stm32Clocks.Ahb);
        timers.ForEach(it => it.Timer.SetRate(clocks.TimerHz(it.Bus)));
    }

    /// Stop mode. The chip wakes on its own oscillator.
    protected override bool TryStopClocks()
    {
        if ((Nvic.ReadDoubleWord(0xd10) & 4) == 0)
        {
            return false;
        }
        if ((power[0] & 2) != 0)
        {
            Complain("The firmware has entered Standby mode, which the twin does not have.");
        }
        clocks.Stop();
        timers.ForEach(it => it.Timer.SetRate(0));
        return true;
    }

    protected override void StartClocks() => FollowClocks();

    /// Of PA3, PA10, PB7 and PD6, those that are lent to a device.
    protected override IEnumerable<int> ReceivingPins => new[] { 3, 10, 23, 54 }.Where(pin => Mode(pin) == 2);

    uint Mode(int pin) => ports[pin / 16].ReadDoubleWord(0x00) >> (pin % 16 * 2) & 3;

    public override void PowerOn()
    {
        debug.Reset();
        backup?.LosePower();
        if (coreRam != null)
        {
            Scramble(coreRam);
        }
        base.PowerOn();
    }

    public override void Reset()
    {
        var domain = clocks.Registers[BackupControl];
        base.Reset();
        // The battery keeps the choice of the RTC's source too.
        if (backup != null)
        {
            clocks.Registers[BackupControl] = domain;
        }
        FollowClocks();
    }

    protected override void Drive(int pin, bool high)
    {
        var (port, line) = (pin / 16, pin % 16);
        var before = (ports[port].ReadDoubleWord(0x10) >> line & 1) != 0;
        ports[port].OnGPIO(line, high);
        if (before != high && (sources[8 + line / 4 * 4] >> (line % 4 * 4) & 15) == port)
        {
            edges.Edge(line, high);
        }
    }

    protected override GPIO Output(int pin) => (GPIO)ports[pin / 16].Connections[pin % 16];

    public override bool IsDrivenHigh(int pin) => Mode(pin) == 1 && (ports[pin / 16].ReadDoubleWord(0x14) >> (pin % 16) & 1) != 0;
}
