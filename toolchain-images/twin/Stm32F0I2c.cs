using Antmicro.Renode.Peripherals.I2C;

namespace Tussock;

/// Renode's controller, which neither tells of an address that nothing answers to nor ends a write of no bytes.
sealed class Stm32F0I2c(STM32F7_I2C inner) : Device
{
    const long Transfer = 0x04, Status = 0x18, Clear = 0x1c;
    const uint Start = 1 << 13, IsRefused = 1 << 4, HasStopped = 1 << 5, IsComplete = 1 << 6;

    uint flags;

    public override uint ReadDoubleWord(long offset) => inner.ReadDoubleWord(offset) | (offset == Status ? flags : 0);

    public override void WriteDoubleWord(long offset, uint value)
    {
        if (offset == Transfer)
        {
            flags = (value & Start) == 0 ? 0
                : (value >> 1 & 0x7f) != Sensor.Address ? IsRefused | HasStopped
                : (value >> 16 & 0xff) == 0 ? IsComplete : 0;
        }
        flags &= offset == Clear ? ~value : ~0u;
        inner.WriteDoubleWord(offset, value);
    }

    public override void Reset()
    {
        flags = 0;
        inner.Reset();
    }
}
