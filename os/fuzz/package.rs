//! Packages, orders and bundles. Whatever passes as a package is also installed and relocated.

#![no_main]

use tussock_update::host::{Bundle, provision};
use tussock_update::{Installer, MAX_TASKS};
use tussock_wire::order::Order;
use tussock_wire::package::Package;
use tussock_wire::settings;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(order) = Order::parse(bytes) {
        assert_eq!(order.entries().count(), order.fields.entries as usize);
    }
    if let Ok(bundle) = Bundle::parse(bytes) {
        assert!(bundle.tasks.is_empty() || bundle.to_bytes() == bytes);
    }
    let Ok(package) = Package::parse(bytes) else { return };
    assert_eq!(package.image().len(), package.header.fields.image_bytes as usize);

    assert!(settings::entries(package.image()).count() <= settings::MAX_SETTINGS);

    let mut layout = tussock_update::Layout::from(&tussock_board_spec::all()[0]);
    // Otherwise it takes long to hit on the board's name.
    layout.board = "";
    let Ok(flash) = provision(layout, &[0; _], &[0; _], &[package.bytes()]) else { return };
    let mut installer = Installer::<_, MAX_TASKS>::new(flash, layout, 0);
    installer.boot();
    let task = installer.tasks().next().expect("what was installed boots");
    assert!(
        task.package.header == package.header
            && layout.ram.holds(task.ram)
            && layout.store.holds(task.flash)
    );
});
