using System;

namespace Tussock;

/// The RCC. It ends the run when the chip is clocked beyond what its data sheet allows.
sealed class Stm32Clocks
{
    public const int Ahb = 0, Apb1 = 1, Apb2 = 2;
    const uint CrystalOn = 1 << 16, CrystalReady = 1 << 17, CrystalBypass = 1 << 18;

    public readonly Registers Registers;
    readonly bool isF4;
    readonly uint crystalHz;
    readonly Func<ulong> now;
    ulong crystalSteadyAt;

    public Stm32Clocks(bool isF4, string part, uint crystalHz, Func<uint> waitStates, Func<uint> power, Func<ulong> now, Action changed, Action<string> complain)
    {
        (this.isF4, this.crystalHz, this.now) = (isF4, crystalHz, now);
        Registers = new(isF4 ? new() { [0] = 0x83, [4] = 0x2400_3010 } : new() { [0] = 0x83, [0x14] = 0x14 }, Change, () =>
        {
            var (core, isF407) = (BusHz(Ahb), part.StartsWith("STM32F407"));
            var (most, mostOfApb1) = !isF4 ? (48, 48) : isF407 ? (168, 42) : ((power() >> 14 & 3) == 3 ? 100 : 84, 50);
            if (core > most * 1_000_000 || BusHz(Apb1) > mostOfApb1 * 1_000_000 || isF407 && BusHz(Apb2) > 84_000_000)
            {
                complain($"The clocks were set to {core} Hz, with {BusHz(Apb1)} and {BusHz(Apb2)} Hz on the buses, which is more than this chip takes at its voltage scale.");
            }
            else if (waitStates() < (core - 1) / (isF4 ? 30_000_000 : 24_000_000))
            {
                complain($"The clock was set to {core} Hz while the flash had only {waitStates()} wait states.");
            }
            changed();
        });
    }

    long Configuration => isF4 ? 8 : 4;

    long Lsi => isF4 ? 0x74 : 0x24;

    public bool FeedsRtc => (Registers[Lsi] & 1) != 0 && (Registers[Lsi - 4] & 0x1_8300) == 0x8200;

    /// A crystal is ready a while after it is turned on. A missing one never is.
    public void CatchUp()
    {
        if ((Registers[0] & (CrystalOn | CrystalReady)) == CrystalOn && crystalHz != 0 && now() >= crystalSteadyAt)
        {
            Registers[0] |= CrystalReady;
        }
    }

    /// Turns off the crystal and the PLLs, and chooses the chip's own oscillator.
    public void Stop()
    {
        Registers[0] &= ~0x3f03_0000u;
        Registers[Configuration] &= ~15u;
    }

    uint Change(long offset, uint value)
    {
        var control = Registers[0];
        if (offset == 0)
        {
            if ((value & ~control & CrystalOn) != 0)
            {
                crystalSteadyAt = now() + ((value & CrystalBypass) != 0 ? 0u : 2_000_000u);
            }
            // The other sources are ready at once. A flag is the bit above its switch.
            return value & ~0x2a02_0002u | (value & 0x1500_0001u) << 1 | control & value << 1 & CrystalReady;
        }
        if (offset == Lsi)
        {
            return value & ~2u | (value & 1) << 1;
        }
        var pllRuns = (control & 1 << 24) != 0;
        if (offset == Configuration)
        {
            var kept = !isF4 && pllRuns ? 0x003f_8000u : 0;
            var isReady = (value & 3) == 3 || (control >> new[] { 1, 17, 25 }[value & 3] & 1) != 0;
            return value & ~(kept | 12) | Registers[offset] & kept | (isReady ? (value & 3) << 2 : Registers[offset] & 12);
        }
        return isF4 && offset == 4 && pllRuns ? Registers[offset] : value;
    }

    public bool Feeds(int bus, int bit) => (Registers[(isF4 ? new[] { 0x30, 0x40, 0x44 } : [0x14, 0x1c, 0x18])[bus]] >> bit & 1) != 0;

    ulong SystemHz()
    {
        var (configuration, pll) = (Registers[Configuration], Registers[4]);
        return (configuration >> 2 & 3, isF4) switch
        {
            (0, _) => isF4 ? 16_000_000u : 8_000_000u,
            (1, _) => crystalHz,
            (2, true) => ((pll & 1 << 22) != 0 ? crystalHz : 16_000_000ul) * (pll >> 6 & 0x1ff) / Math.Max(1, pll & 0x3f) / (2 * (pll >> 16 & 3) + 2),
            (2, false) => ((configuration & 1 << 16) != 0 ? crystalHz / (1 + (Registers[0x2c] & 15)) : 4_000_000) * Math.Min(16, 2 + (configuration >> 18 & 15)),
            _ => 48_000_000,
        };
    }

    uint Divisor(int bus)
    {
        var field = Registers[Configuration] >> (!isF4 ? 8 : bus == Apb1 ? 10 : 13) & 7;
        return bus == Ahb || field < 4 ? 1 : 2u << (int)(field - 4);
    }

    public uint BusHz(int bus)
    {
        uint[] divisors = [2, 4, 8, 16, 64, 128, 256, 512];
        var field = Registers[Configuration] >> 4 & 15;
        return (uint)Math.Clamp(SystemHz() / (field < 8 ? 1 : divisors[field - 8]) / Divisor(bus), 1, uint.MaxValue);
    }

    public uint TimerHz(int bus) => BusHz(bus) * Math.Min(2, Divisor(bus));
}
