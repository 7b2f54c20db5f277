using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Peripherals.I2C;
using Antmicro.Renode.Peripherals.SPI;

namespace Tussock;

/// The buses and converters. The controllers of the buses are Renode's own, and have no DMA.
sealed partial class Nrf
{
    const long Enable = 0x500, Power = 0xffc;

    /// Each keeps the value that it plays where a second sequence's address would be.
    readonly List<Registers> modulators = [];

    void AddPeripherals(bool is52)
    {
        foreach (var id in is52 ? [3, 4] : new[] { 3 })
        {
            AddI2c(id);
        }
        var spi = Own(new NRF52840_SPI(Machine));
        LeadOut(spi);
        At(is52 ? 35 : 4, new Watched(spi, (offset, value) =>
        {
            if ((offset, value) == (Power, 0))
            {
                spi.Reset();
            }
        }));
        foreach (var id in is52 ? [28, 33, 34, 45] : new int[0])
        {
            modulators.Add(At(id, Acting((words, offset) =>
            {
                if (offset == 0x008 && words[0x524] != 0)
                {
                    words[0x540] = Machine.SystemBus.ReadWord(words[0x520]);
                }
            })));
        }
        At(7, Acting(is52 ? ActOnSaadc : ActOnAdc));
    }

    /// Registers that tell of each task that is started while the device is enabled.
    static Registers Acting(System.Action<Registers, long> act)
    {
        Registers? words = null;
        return words = new Registers([], (offset, value) =>
        {
            if (offset < 0x100 && value == 1 && words![Enable] == 1)
            {
                act(words, offset);
            }
            return value;
        });
    }

    void AddI2c(int id)
    {
        var controller = Own(new NRF52840_I2C(Machine));
        AddSensor(controller, 2);
        At(id, new Watched(controller, (offset, value) =>
        {
            if ((offset, value) == (Power, 0))
            {
                controller.Reset();
            }
            // Renode's finds that nothing is at an address only when a byte is written to it.
            if (offset is 0x000 or 0x008 && value == 1 && controller.ReadDoubleWord(0x588) != Sensor.Address)
            {
                controller.WriteDoubleWord(0x4c4, 2);
                controller.WriteDoubleWord(0x124, 1);
            }
        }));
    }

    uint Measure()
    {
        var running = modulators.Where(words => words[Enable] == 1 && words[0x560] >> 31 == 0 && words[0x508] != 0);
        double Duty(uint value, uint top) => value >> 15 == 1 ? (double)(value & 0x7fff) / top : 1 - (double)value / top;
        return AnalogueLevel(running.Select(words => Duty(words[0x540], words[0x508])));
    }

    void ActOnAdc(Registers words, long task)
    {
        if (task == 0x000 && (words[0x504] >> 8 & 0xff) != 0)
        {
            (words[0x508], words[0x100]) = (Measure() >> (4 - (int)(words[0x504] & 3)), 1);
        }
    }

    void ActOnSaadc(Registers words, long task)
    {
        if (task == 0x004 && words[0x510] != 0 && words[0x630] != 0)
        {
            Machine.SystemBus.WriteWord(words[0x62c], (ushort)(Measure() << 2 >> (6 - 2 * (int)(words[0x5f0] & 3))));
            words[0x104] = 1;
        }
        words[0x100] |= task == 0x000 ? 1u : 0;
        words[0x114] |= task == 0x008 ? 1u : 0;
    }
}
