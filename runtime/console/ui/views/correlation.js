// What happened under one correlation ID, across streams.

import { get } from "../core/api.js";
import { counted } from "../core/format.js";
import { link } from "../core/links.js";
import { graph, streamsOf } from "../parts/graph.js";
import { card, empty, note, page } from "../parts/layout.js";

const limit = 200;

export async function correlation(_, id) {
  const { records, cut } = await get(["correlations", id], { limit });
  const aside = `${counted(records.length, "record")} in ${counted(streamsOf(records).length, "stream")}`;
  return page({ title: id, trail: [["Instances", link(["instances"])]], about: "One correlation. Each line leads from a cause down to its effects." },
    cut && note("info", `It has more than these ${limit} records. Open one to go on in its stream.`),
    card({ title: "Causation", aside },
      records.length > 0 ? graph(records) : empty("No record has this correlation ID", "Open an instance, and choose Graph beside one of its steps.")));
}
