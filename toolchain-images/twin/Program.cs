// A real board's twin: Renode as a library, which takes orders on standard input and opens no socket.
// crates/sim/src/twin.rs is the other end, and describes the messages.

using System;
using System.IO;
using System.Text;
using Antmicro.Renode.Logging;
using Tussock;

using var input = new BinaryReader(new BufferedStream(Console.OpenStandardInput()));
using var output = new BinaryWriter(new BufferedStream(Console.OpenStandardOutput()));
Console.SetOut(Console.Error);
if (Environment.GetEnvironmentVariable("TUSSOCK_TWIN_LOG") != null)
{
    Logger.AddBackend(ConsoleBackend.Instance, "console");
}

var (family, part) = (args[0], args[1]);
var size = new Sizes(uint.Parse(args[2]), uint.Parse(args[3]), uint.Parse(args[4]), uint.Parse(args[5]), uint.Parse(args[6]));
Chip chip = family.StartsWith("nrf", StringComparison.Ordinal) ? new Nrf(family == "nrf52", part, size) : new Stm32(family == "stm32f4", part, size);
chip.PowerOn();

try
{
    while (true)
    {
        var (order, first, second) = ((char)input.ReadByte(), input.ReadUInt32(), input.ReadUInt32());
        var answer = Obey(order, first, second, input.ReadBytes(input.ReadInt32()));
        output.Write(answer?.Length ?? -1);
        output.Write(answer ?? []);
        output.Flush();
    }
}
catch (EndOfStreamException)
{
    Environment.Exit(0);
}

byte[]? Obey(char order, uint first, uint second, byte[] bytes)
{
    switch (order)
    {
        case 'r': return chip.Read(first, (int)second);
        case 'w': return chip.Write(first, bytes) ? [] : null;
        case 'f': chip.Flash.Load(first, bytes); break;
        case 'g': return BitConverter.GetBytes(chip.GetRegister((int)first));
        case 's': chip.SetRegister((int)first, second); break;
        case 't': return [(byte)chip.Run(first, second), .. BitConverter.GetBytes(chip.Elapsed), .. Encoding.UTF8.GetBytes(chip.Complaint)];
        case 'x': chip.Reset(); break;
        case 'p': chip.PowerOn(); break;
        case 'i': chip.SetInput((int)first, second != 0); break;
        case 'o': return [chip.IsDrivenHigh((int)first) ? (byte)1 : (byte)0];
        case 'u': return chip.Exchange(bytes);
        case 'm': return chip.Header.Exchange(bytes);
        case 'e': return chip.Ethernet((int)first, (int)second).Exchange(bytes);
        case 'z': return [chip.SleepsDeeply ? (byte)1 : (byte)0, .. BitConverter.GetBytes(chip.DeepNanoseconds)];
        case 'c':
            chip.Weather.Thousandths = second != 0 ? (int)first : chip.Weather.Thousandths;
            return [chip.Weather.HasBeenRead ? (byte)1 : (byte)0];
        case 'k': chip.Guard(first); break;
        case 'd': return chip.Spill?.Take(first) ?? [];
        default: return null;
    }
    return [];
}
