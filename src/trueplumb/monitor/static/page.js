// The monitor: a day's log goes in, and the watch's timeline comes out.

import { h, section } from "../../dom.js";
import { plot } from "../../plot.js";
import { ofKinds } from "../../sections.js";
import { count } from "../../words.js";

export const demo = "A simulated month of a ticket router, whose model gets worse in one region.";
export const layout = {
  drop: ["Drop a log of predictions", "With all, some or none of its labels. It joins the earlier logs of the same policy."],
  reading: ["gold", "id", "time"],
  running: ["policy", "labels", "by"],
  styles: {
    gold: { role: "true label", words: ["none"] },
    id: { role: "id", words: ["none"] },
    time: { role: "time", words: ["none"] },
    policy: { hint: "Or, with no policy, give the largest error under More options." },
  },
};

export async function explore({ report }) {
  const plots = ofKinds(report.page, "Plots").flatMap((own) => own.plots);
  const size = { width: innerWidth < 640 ? 360 : 860, height: 240, x_text: count };
  return plots.length > 0 && section("Timeline", plots.map((own) => h("div.timeline.of-a-watch", plot({ ...own, ...size }))));
}
