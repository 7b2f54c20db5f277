//! The drone: one mass that goes up and down. Its motors wind down unless they
//! are told a thrust again and again, so without control it falls.

use tussock::sync::Mutex;
use tussock::time::{Duration, Periodic};

pub const GRAVITY: f32 = 9.81;
const STEP: f32 = 0.005;

struct Drone {
    height: f32,
    speed: f32,
    /// As an acceleration.
    thrust: f32,
    noise: u32,
}

static DRONE: Mutex<Drone> =
    Mutex::new(Drone { height: 1.0, speed: 0.0, thrust: GRAVITY, noise: 1 });

pub fn simulate() {
    let mut periodic = Periodic::new(Duration::from_millis(5));
    loop {
        periodic.wait();
        let mut drone = DRONE.lock();
        drone.speed += (drone.thrust - GRAVITY) * STEP;
        drone.height += drone.speed * STEP;
        drone.thrust *= 0.99;
        if drone.height < 0.0 {
            (drone.height, drone.speed) = (0.0, 0.0);
        }
    }
}

pub fn height() -> f32 {
    DRONE.lock().height
}

/// The height, wrong by up to 5 mm.
pub fn measure() -> f32 {
    let mut drone = DRONE.lock();
    drone.noise = drone.noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    drone.height + ((drone.noise >> 24) as f32 / 255.0 - 0.5) * 0.01
}

pub fn set_thrust(thrust: f32) {
    DRONE.lock().thrust = thrust.clamp(0.0, 2.0 * GRAVITY);
}
