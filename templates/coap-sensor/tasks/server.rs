//! A CoAP server. Other boards of this workspace reach it under the project's name. On your own computer:
//!
//!     tussock sim --for 10m --forward udp:5683
//!     coap-client-notls coap://127.0.0.1/temperature
//!     coap-client-notls -m put -e on coap://127.0.0.1/led

#![no_std]
#![no_main]

extern crate alloc;

use alloc::format;

use lm75::Lm75;
use tussock::board::LEDS;
use tussock::net::coap::{self, Code, Method, Request, Response, Server};
use tussock::{executor, info, net};

#[tussock::main]
async fn main() {
    executor::spawn(async { info!("serving at {}", net::wait_for_ipv4_async().await) });
    executor::spawn(async { info!("serving at {}", net::wait_for_ipv6_async().await) });

    let server = Server::bind(coap::PORT).unwrap();
    server.resource("/temperature", temperature).resource("/led", led).run_async().await
}

fn temperature(request: &Request) -> Response {
    if request.method != Method::Get {
        return Response::new(Code::METHOD_NOT_ALLOWED);
    }
    let Ok(celsius) = Lm75::new(peripherals::BUS, 0x48).read_temperature() else {
        return Response::new(Code::INTERNAL_SERVER_ERROR);
    };
    // Formatting a float takes much more flash.
    let (sign, tenths) = (if celsius < 0.0 { "-" } else { "" }, (celsius.abs() * 10.0) as u32);
    Response::text(format!("{sign}{}.{}", tenths / 10, tenths % 10))
}

fn led(request: &Request) -> Response {
    match (request.method, &request.payload[..]) {
        (Method::Get, _) => return Response::text(if LEDS[0].is_on() { "on" } else { "off" }),
        (Method::Put, b"on") => LEDS[0].on(),
        (Method::Put, b"off") => LEDS[0].off(),
        (Method::Post, _) => LEDS[0].toggle(),
        (Method::Put, _) => return Response::new(Code::BAD_REQUEST),
        _ => return Response::new(Code::METHOD_NOT_ALLOWED),
    }
    info!("{} changed the LED", request.peer);
    Response::new(Code::CHANGED)
}
