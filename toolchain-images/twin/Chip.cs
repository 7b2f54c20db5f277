using System;
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;
using Antmicro.Renode.Core.Structure;
using Antmicro.Renode.Peripherals;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.I2C;
using Antmicro.Renode.Peripherals.IRQControllers;
using Antmicro.Renode.Peripherals.Memory;
using Antmicro.Renode.Peripherals.SPI;
using Antmicro.Renode.Peripherals.Timers;
using Antmicro.Renode.Peripherals.UART;
using Antmicro.Renode.Time;

namespace Tussock;

/// `Uart` is the number of the STM32's USART that is the board's UART, or 0.
record Sizes(uint FlashBytes, uint RamBytes, uint CoreHz, uint CrystalHz, uint Uart);

enum Stop { Elapsed, Breakpoint, Reset, Failed }

/// What every family has: a Cortex-M with its memory, which runs only when it is told to.
abstract class Chip
{
    const uint RamOrigin = 0x2000_0000;
    const int ProgramCounter = 15;
    const int MostSentBytes = 1 << 16;

    protected readonly Machine Machine = new();
    protected readonly NVIC Nvic;
    protected readonly CortexM Cpu;
    public readonly Flash Flash;
    public readonly Header Header;
    public readonly Weather Weather = new();
    /// "tussock twin", as the chip's unique ID.
    protected static readonly uint[] Id = [0x7373_7574, 0x206b_636f, 0x6e69_7774];

    readonly Emulation emulation = EmulationManager.Instance.CurrentEmulation;
    readonly MappedMemory ram;
    readonly LimitTimer glance;
    readonly List<IUART> uarts = [];
    readonly List<byte> sent = [];
    readonly Dictionary<int, bool> inputs = [];
    int names;
    bool wantsReset;
    IManagedThread? spilling;
    ulong deepBefore;
    ulong? deepSince;

    public Spill? Spill { get; private set; }
    /// Why the chip cannot go on, or nothing.
    public string Complaint { get; private set; } = "";
    /// The rate at which the last byte was sent. A host that listens at another gets nothing.
    protected uint Baud = 115_200;
    /// The nanoseconds of the last run.
    public uint Elapsed { get; private set; }
    /// Whether it sleeps with its fast clocks stopped.
    public bool SleepsDeeply => deepSince != null;
    /// For how long it has done so, in all.
    public ulong DeepNanoseconds => deepBefore + (Now() - deepSince ?? 0);

    protected Chip(bool isM4, int priorityBits, uint flashOrigin, Sizes size)
    {
        emulation.AddMachine(Machine, "twin");
        Header = new Header(Machine);
        emulation.MasterTimeSource.AdvanceImmediately = true;
        emulation.MasterTimeSource.ExecuteInSerial = true;
        emulation.MasterTimeSource.Quantum = TimeInterval.FromMilliseconds(10);
        Nvic = Add(new NVIC(Machine, size.CoreHz, (byte)(0xff00 >> priorityBits)), 0xe000_e000, 0x1000);
        Cpu = new CortexM(isM4 ? "cortex-m4f" : "cortex-m0", Machine, Nvic);
        Machine.SystemBus.Register(Cpu, new CPURegistrationPoint());
        Machine.SetLocalName(Cpu, "cpu");
        Nvic.IRQ.Connect(Cpu, 0);
        Cpu.Halted += halt =>
        {
            if (halt.Reason == HaltReason.Abort)
            {
                Complain($"The processor locked up at 0x{Cpu.PC.RawValue:x8}: it ran where there is no memory, or faulted where no fault handler could run.");
            }
        };
        Cpu.AddHookAtWfiStateChange(Doze);
        glance = new LimitTimer(Machine.ClockSource, 1_000_000, Nvic, "glance", 100, workMode: WorkMode.OneShot, eventEnabled: true);
        ram = Add(new MappedMemory(Machine, size.RamBytes), RamOrigin, size.RamBytes);
        var memory = Add(new MappedMemory(Machine, size.FlashBytes, (int)size.FlashBytes), flashOrigin, size.FlashBytes);
        if (flashOrigin != 0)
        {
            Machine.SystemBus.Register(memory, new BusRangeRegistration(0, size.FlashBytes));
        }
        Flash = new Flash(memory, flashOrigin, Complain);
        // Renode would reset the machine from another thread, at a time of its own choosing.
        Machine.SystemBus.SetHookBeforePeripheralWrite<uint>(Nvic, (value, offset) =>
        {
            if (offset == 0xd10 && value != 0)
            {
                ExpectSleep();
            }
            if (offset != 0xd0c || (value & 0xffff_0004) != 0x05fa_0004)
            {
                return value;
            }
            Cpu.IsHalted = wantsReset = true;
            return value & ~4u;
        });
        // When nothing is pending, Renode names the first line.
        Machine.SystemBus.SetHookAfterPeripheralRead<uint>(Nvic, (value, offset) =>
            offset == 0xd04 && (value >> 12 & 0x1ff) == 16 && (Nvic.ReadDoubleWord(0x200) & 1) == 0 ? value & ~0x1f_f000u : value);
    }

    protected T Add<T>(T device, uint address, uint bytes) where T : IBusPeripheral
    {
        Machine.SystemBus.Register(device, new BusRangeRegistration(address, bytes));
        Machine.SetLocalName(device, $"device{names++}");
        return device;
    }

    /// A device that has no address of its own.
    protected T Own<T>(T device) where T : IPeripheral
    {
        Machine.SystemBus.Register(device, NullRegistrationPoint.Instance);
        Machine.SetLocalName(device, $"device{names++}");
        return device;
    }

    /// Whichever of these the firmware turns on is the console.
    protected void AddSerial(IUART uart)
    {
        uarts.Add(uart);
        uart.CharReceived += value =>
        {
            if (sent.Count < MostSentBytes)
            {
                sent.Add(value);
            }
        };
    }

    protected void AddSensor(SimpleContainer<II2CPeripheral> bus, int leastBytes) =>
        bus.Register(new Sensor(Weather, leastBytes), new NumberRegistrationPoint<int>(Sensor.Address));

    protected void LeadOut(NullRegistrationPointPeripheralContainer<ISPIPeripheral> bus) =>
        bus.Register(Header.NewBus(), NullRegistrationPoint.Instance);

    /// Gives the W5500 that has those pins, and wires it up if it is not there yet.
    public W5500 Ethernet(int select, int interrupt)
    {
        if (Header.Ethernet == null)
        {
            Header.Ethernet = new W5500(high => SetInput(interrupt, high));
            Output(select).AddStateChangedHook(high => Header.Ethernet.Select(!high));
        }
        return Header.Ethernet;
    }

    /// Every analogue input follows the first PWM output that runs, as if through a filter, or else is at half of the supply.
    protected static uint AnalogueLevel(IEnumerable<double> duties) =>
        (uint)Math.Round(4095 * Math.Clamp(duties.DefaultIfEmpty(0.5).First(), 0, 1));

    protected void Complain(string complaint)
    {
        Complaint = Complaint == "" ? complaint : Complaint;
        Cpu.IsHalted = true;
    }

    /// An instruction is taken to last a cycle and a half.
    protected void SetSpeed(uint hertz) => Cpu.PerformanceInMips = Math.Max(1, hertz / 1_500_000);

    /// Brings the machine's clock up to the instruction that is running, if one is.
    public static void SyncTime(Machine machine)
    {
        if (machine.SystemBus.TryGetCurrentCPU(out var processor))
        {
            processor.SyncTime();
        }
    }

    protected ulong Now()
    {
        SyncTime(Machine);
        return Machine.ClockSource.CurrentValue.TotalNanoseconds;
    }

    /// Renode tells of a sleep, or finds that a `wfe` has its event, only when a timer next rings. This one does in 100 µs.
    protected void ExpectSleep()
    {
        SyncTime(Machine);
        glance.Value = glance.Limit;
        glance.Enabled = true;
    }

    void Doze(bool isAsleep)
    {
        if (isAsleep && !SleepsDeeply && TryStopClocks())
        {
            deepSince = Now();
        }
        else if (!isAsleep && SleepsDeeply)
        {
            (deepBefore, deepSince) = (DeepNanoseconds, null);
            StartClocks();
        }
    }

    /// The processor has fallen asleep. Says whether the fast clocks stop.
    protected abstract bool TryStopClocks();

    protected virtual void StartClocks() { }

    /// The pins on which serial ports receive.
    protected abstract IEnumerable<int> ReceivingPins { get; }

    protected abstract void Drive(int pin, bool high);

    protected abstract GPIO Output(int pin);

    public abstract bool IsDrivenHigh(int pin);

    public void Guard(uint block)
    {
        bool IsRam(uint address, int bytes) => address >= RamOrigin && address - RamOrigin + bytes <= ram.Size;
        if (IsRam(block, 96))
        {
            Spill = new Spill(Machine, block, IsRam);
            spilling = Machine.ObtainManagedThread(Spill.Look, Spill.Hertz);
            spilling.Start();
        }
    }

    public void SetInput(int pin, bool high) => Drive(pin, inputs[pin] = high);

    public byte[] Exchange(byte[] typed)
    {
        // In deep sleep, a byte is only some edges.
        foreach (var pin in SleepsDeeply && typed.Length > 0 ? ReceivingPins : [])
        {
            Array.ForEach([true, false, true], high => Drive(pin, high));
        }
        foreach (var value in SleepsDeeply ? [] : typed)
        {
            uarts.ForEach(uart => uart.WriteChar(value));
        }
        var all = Baud is > 112_000 and < 118_500 ? sent.ToArray() : [];
        sent.Clear();
        return all;
    }

    /// The noise is the same in every run.
    protected static void Scramble(MappedMemory memory)
    {
        var noise = new byte[memory.Size];
        new Random(1).NextBytes(noise);
        memory.WriteBytes(0, noise);
    }

    /// Flash keeps what it holds.
    public virtual void PowerOn()
    {
        Scramble(ram);
        Reset();
    }

    public virtual void Reset()
    {
        Doze(false);
        Machine.Reset();
        (wantsReset, Complaint) = (false, "");
        Cpu.IsHalted = true;
        // The processor takes its first registers when it is next started, and that must be over by now.
        emulation.RunFor(TimeInterval.FromNanoseconds(1000));
        Cpu.SP = Machine.SystemBus.ReadDoubleWord(0);
        Cpu.PC = Machine.SystemBus.ReadDoubleWord(4) | 1;
        spilling?.Start();
        foreach (var (pin, high) in inputs)
        {
            Drive(pin, high);
        }
    }

    /// Runs for that long, or until it comes to a breakpoint at that address, unless that is 0.
    public Stop Run(uint nanoseconds, uint breakpoint)
    {
        var bus = Machine.SystemBus;
        // Renode faults at a breakpoint, and sleeps in a loop of one instruction. So this has two.
        var saved = breakpoint == 0 ? [] : bus.ReadBytes(breakpoint, 4);
        if (breakpoint != 0)
        {
            bus.WriteBytes([0x00, 0xbf, 0xfd, 0xe7], breakpoint);
        }
        var hasArrived = false;
        Cpu.IsHalted = Complaint != "";
        for (Elapsed = 0; Elapsed < nanoseconds && !hasArrived && !wantsReset && Complaint == "";)
        {
            var step = Math.Min(nanoseconds - Elapsed, breakpoint == 0 ? uint.MaxValue : 200_000 + Elapsed);
            emulation.RunFor(TimeInterval.FromNanoseconds(step));
            Elapsed += step;
            hasArrived = breakpoint != 0 && Cpu.PC.RawValue - breakpoint < 4;
        }
        if (breakpoint != 0)
        {
            bus.WriteBytes(saved, breakpoint);
        }
        if (hasArrived)
        {
            Cpu.PC = breakpoint | 1;
        }
        return Complaint != "" ? Stop.Failed : wantsReset ? Stop.Reset : hasArrived ? Stop.Breakpoint : Stop.Elapsed;
    }

    public uint GetRegister(int number) => (uint)Cpu.GetRegister(number).RawValue & (number == ProgramCounter ? ~1u : ~0u);

    public void SetRegister(int number, uint value)
    {
        if (number == ProgramCounter)
        {
            Cpu.PC = value | 1;
        }
        else
        {
            Cpu.SetRegister(number, value);
        }
    }

    bool Holds(uint address, int bytes) =>
        new[] { address, address + (uint)Math.Max(bytes - 1, 0) }.All(end => Machine.SystemBus.WhatIsAt(end, Cpu) != null);

    /// Nothing if there is nothing there.
    public byte[]? Read(uint address, int bytes)
    {
        var bus = Machine.SystemBus;
        return !Holds(address, bytes) ? null : bytes == 4 ? BitConverter.GetBytes(bus.ReadDoubleWord(address, Cpu)) : bus.ReadBytes(address, bytes);
    }

    public bool Write(uint address, byte[] bytes)
    {
        var holds = Holds(address, bytes.Length);
        if (holds && bytes.Length == 4)
        {
            Machine.SystemBus.WriteDoubleWord(address, BitConverter.ToUInt32(bytes), Cpu);
        }
        else if (holds)
        {
            Machine.SystemBus.WriteBytes(bytes, address);
        }
        return holds;
    }
}
