//! The smallest ELF that has a build ID and a defmt table.

use std::sync::Arc;

use tussock_trace::Symbols;

use crate::stream::bytes_of;

/// `formats` are defmt tags and texts, and are numbered from 1.
pub fn elf(build_id: &[u8; 4], formats: &[(&str, &str)]) -> Vec<u8> {
    let mut names = b"\0.defmt\0".to_vec();
    let mut symbols = vec![0; 16];
    let mut add = |name: &str, address: u32| {
        let (global_object, in_section_one) = (0x11, 1 << 16);
        symbols.extend(bytes_of(&[names.len() as u32, address, 1, global_object | in_section_one]));
        names.extend(name.bytes().chain([0]));
    };
    add("_defmt_version_ = 4", 0);
    add("_defmt_encoding_ = raw", 0);
    for (index, (tag, text)) in (1..).zip(formats) {
        let fields = format!(r#""tag":"defmt_{tag}","data":"{text}","disambiguator":"{index}""#);
        add(&format!(r#"{{"package":"test",{fields},"crate_name":"test"}}"#), index);
    }
    let note = [&bytes_of(&[4, 4, 3])[..], b"GNU\0", build_id].concat();

    let (mut body, mut headers) = (Vec::new(), vec![0; 40]);
    // Each section's name, type, link and bytes.
    for (name, kind, link, bytes) in
        [(1, 1, 0, vec![]), (0, 7, 0, note), (0, 2, 4, symbols), (0, 3, 0, names)]
    {
        let (offset, size) = (52 + body.len() as u32, bytes.len() as u32);
        headers.extend(bytes_of(&[name, kind, 0, 0, offset, size, link, 0, 4, 16]));
        body.extend(bytes);
        body.resize(body.len().next_multiple_of(4), 0);
    }
    let (arm_executable, sections_at) = (40 << 16 | 2, 52 + body.len() as u32);
    let header = [0x464c_457f, 0x01_0101, 0, 0, arm_executable, 1, 0, 0, sections_at, 0];
    let sizes = [52, 40 << 16, 4 << 16 | 5];
    [bytes_of(&header), bytes_of(&sizes), body, headers].concat()
}

pub fn symbols(build_id: &[u8; 4], formats: &[(&str, &str)]) -> Arc<Symbols> {
    Arc::new(Symbols::parse(&elf(build_id, formats)).unwrap())
}
