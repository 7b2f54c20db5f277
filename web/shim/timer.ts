// A worker that answers each message after the time that it names. A hidden tab's own timers fire once a second at best.
onmessage = ({ data: [ticket, ms] }: MessageEvent<[number, number]>): void => {
  setTimeout(() => {
    postMessage(ticket);
  }, ms);
};
