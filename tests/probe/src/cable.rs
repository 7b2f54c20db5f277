//! The host's end of a virtual probe's socket.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use tussock_link::{Error, Result, Usb};

#[derive(Debug)]
pub struct Cable(BufReader<UnixStream>);

impl Cable {
    pub fn claim(path: &Path) -> Result<Self> {
        let mut cable =
            Cable(BufReader::new(UnixStream::connect(path).map_err(|_| Error::Unplugged)?));
        cable.ask("claim").map(|_| cable)
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.ask(&format!("send {}", hex::encode(bytes))).map(drop)
    }

    pub(crate) fn read(&mut self, most: usize) -> Result<Vec<u8>> {
        self.ask(&format!("receive {most}"))
    }

    fn ask(&mut self, request: &str) -> Result<Vec<u8>> {
        let mut answer = String::new();
        let asked = self.0.get_mut().write_all(format!("{request}\n").as_bytes());
        asked.and_then(|()| self.0.read_line(&mut answer)).map_err(|_| Error::Unplugged)?;
        match answer.trim_end_matches('\n') {
            "" => Err(Error::Unplugged),
            "busy" => Err(Error::Other("the interface is busy".to_owned())),
            "silent" => Err(Error::Silent),
            answer => answer
                .strip_prefix("ok ")
                .and_then(|bytes| hex::decode(bytes).ok())
                .ok_or(Error::Garbled),
        }
    }
}

impl Usb for Cable {
    async fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes)
    }

    async fn receive(&mut self, most: usize) -> Result<Vec<u8>> {
        self.read(most)
    }
}
