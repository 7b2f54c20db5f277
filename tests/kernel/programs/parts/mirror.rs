pub fn handle(event: &tussock::Event) {
    tussock::parts::PIN0.set(event.is_high());
}
