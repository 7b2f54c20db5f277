using System;
using System.Linq;
using Antmicro.Renode.Peripherals.I2C;

namespace Tussock;

/// What the sensors of a twin measure.
sealed class Weather
{
    public int Thousandths = 21_500;
    public bool HasBeenRead;
}

/// An LM75. Some of Renode's controllers ask for bytes once, before they know how many, and so get `leastBytes`.
sealed class Sensor(Weather weather, int leastBytes) : II2CPeripheral
{
    public const int Address = 0x48;
    const int Temperature = 0, Configuration = 1;

    ushort[] registers = Initial();
    int pointer;
    /// How many bytes the present read has had.
    int position;

    static ushort[] Initial() => [0, 0, 75 << 8, 80 << 8];

    public void Write(byte[] data)
    {
        (pointer, position) = (data.Length > 0 ? data[0] & 3 : pointer, 0);
        if (data.Length > 1 && pointer != Temperature)
        {
            registers[pointer] = (ushort)(data[1] << 8 | (pointer == Configuration ? 0 : data.ElementAtOrDefault(2) & 0x80));
        }
    }

    public byte[] Read(int count = 1)
    {
        if ((registers[Configuration] & 0x100) == 0)
        {
            weather.HasBeenRead = true;
            registers[Temperature] = (ushort)((int)Math.Floor(Math.Clamp(weather.Thousandths, -55_000, 125_000) / 500.0 + 0.5) << 7);
        }
        var word = registers[pointer];
        return [.. Enumerable.Range(0, Math.Max(count, leastBytes)).Select(_ => (byte)(position++ % 2 == 0 || pointer == Configuration ? word >> 8 : word))];
    }

    public void FinishTransmission() => position = 0;

    public void Reset() => (registers, pointer, position) = (Initial(), 0, 0);
}
