using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.I2C;
using Antmicro.Renode.Peripherals.Miscellaneous;
using Antmicro.Renode.Peripherals.SPI;

namespace Tussock;

/// The buses and converters. The controllers of the buses and the generator of random numbers are Renode's own.
sealed partial class Stm32
{
    /// Each has a bit in one of the RCC's registers that resets it.
    readonly List<(long Register, int Bit, IDoubleWordPeripheral Device)> resettable = [];

    void AddPeripherals(string part)
    {
        foreach (var index in Enumerable.Range(0, Either(1, 3)))
        {
            var offset = 0x5400 + 0x400 * (uint)index;
            if (isF4)
            {
                AddSensor(Resettable(new STM32F4_I2C(Machine), offset, Stm32Clocks.Apb1, 21 + index), 1024);
            }
            else
            {
                var controller = Own(new STM32F7_I2C(Machine));
                Resettable(new Stm32F0I2c(controller), offset, Stm32Clocks.Apb1, 21);
                AddSensor(controller, 0);
            }
        }
        LeadOut(Resettable(new STM32SPI(Machine), 0x1_3000, Stm32Clocks.Apb2, 12));
        foreach (var index in Enumerable.Range(0, Either(1, 2)))
        {
            LeadOut(Resettable(new STM32SPI(Machine), 0x3800 + 0x400 * (uint)index, Stm32Clocks.Apb1, 14 + index));
        }
        Resettable(new Stm32Adc(isF4, Measure), Either(0x1_2400u, 0x1_2000u), Stm32Clocks.Apb2, Either(9, 8));
        if (isF4 && !part.StartsWith("STM32F411"))
        {
            Add(new Gate(Own(new STM32F4_RNG()), () => (clocks.Registers[0x34] & 1 << 6) != 0), 0x5006_0800, 0x400);
        }
    }

    T Resettable<T>(T device, uint offset, int bus, int bit) where T : IDoubleWordPeripheral
    {
        resettable.Add((bus == Stm32Clocks.Apb1 ? Either(0x10, 0x20) : Either(0x0c, 0x24), bit, device));
        return Gated(device, offset, bus, bit);
    }

    void ResetDevices(long register, uint bits) =>
        resettable.Where(it => it.Register == register && (bits >> it.Bit & 1) != 0).ToList().ForEach(it => it.Device.Reset());

    /// A pin that is not analogue reads as 0. Channels 0 to 15 are PA0 to PA7, PB0, PB1, and PC0 to PC5.
    uint Measure(int channel)
    {
        var pin = channel < 8 ? channel : channel < 10 ? 8 + channel : 22 + channel;
        var duties = timers.SelectMany(it => it.Timer.Duties(it.Bus == Stm32Clocks.Apb2));
        return channel < 16 && Mode(pin) != 3 ? 0 : AnalogueLevel(duties);
    }
}
