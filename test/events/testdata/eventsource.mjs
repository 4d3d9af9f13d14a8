// Prints a line for each connection to the stream at a URL, and for each message.
import console from "node:console";
import { argv } from "node:process";
import { EventSource } from "eventsource";

const source = new EventSource(argv[2]);
source.onopen = () => console.log("open");
source.onmessage = ({ data }) => {
  const { type, key, field } = JSON.parse(data);
  console.log(type, key, field);
};
