// The host's capacity.

import { figure, figuresCard } from "../console/cards.js";
import { bytes, plural } from "../ui/format.js";

/** @param {Admin.Capacity} host */
function memory(host) {
  const held = host.memory_desktop_bytes + host.memory_base_bytes;
  const whole = host.memory_total_bytes;
  const part = whole - host.memory_available_bytes;
  const limit = host.memory_limit_bytes;
  return [
    figure("The host's memory", `${bytes(part)} of ${bytes(whole)}`, { part, whole }),
    figure("Held by desktops", limit ? `${bytes(held)} of ${bytes(limit)}` : bytes(held), {
      part: held,
      whole: limit,
      note: `${bytes(host.memory_base_bytes)} of it is shared`,
    }),
    figure("Room for more", bytes(host.memory_room_bytes), {
      note: "After a margin for desktops to grow",
    }),
  ];
}

/** @param {Admin.Capacity} host */
function disk({ disk_total_bytes: whole, disk_free_bytes: free, ...host }) {
  const reserve = bytes(host.disk_reserve_bytes);
  return [
    figure("The home's disk", `${bytes(whole - free)} of ${bytes(whole)}`, {
      part: whole - free,
      whole,
    }),
    figure("Snapshots", bytes(host.snapshot_bytes), { note: plural(host.snapshots, "snapshot") }),
    figure("Room on the disk", bytes(Math.max(free - host.disk_reserve_bytes, 0)), {
      note: `After the reserve of ${reserve}`,
    }),
  ];
}

/** @param {Admin.Capacity} host */
function machines({ desktops, cpus, accel }) {
  const others = Object.entries(desktops).filter(([state, count]) => count && state !== "running");
  return [
    figure("Desktops", `${desktops.running.toLocaleString()} running`, {
      note: others.map(([state, count]) => `${count.toLocaleString()} ${state}`).join(", "),
    }),
    figure("Processors", cpus.toLocaleString(), {
      note: accel === "kvm" ? "With KVM" : "Without KVM, so guests are emulated",
    }),
  ];
}

/**
 * @param {import("../console/fleet.js").Context} context
 * @param {string} [worker] in a fleet
 */
export const hostCard = (context, worker) =>
  figuresCard(context, {
    title: "Capacity",
    hint: "A new desktop or snapshot is refused when there is no room.",
    kinds: ["desktops", "snapshots"],
    load: (signal) => context.api.get("capacity", { worker }, signal),
    draw: (/** @type {Admin.Capacity} */ host) => [
      ...memory(host),
      ...disk(host),
      ...machines(host),
    ],
  });
