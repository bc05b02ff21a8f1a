// Each panel listens to the store; the feed fills it.

import { mountAirspace } from "./airspace.js";
import { download, explain } from "./api.js";
import { mountCharts } from "./charts.js";
import { mountCounters } from "./counters.js";
import { byId, toast } from "./dom.js";
import { mountEncounters } from "./encounters.js";
import { startFeed } from "./feed.js";
import { mountHeader } from "./header.js";
import { mountInspector } from "./inspector.js";
import { mountLegend } from "./legend.js";
import { mountLog } from "./log.js";
import { mountNews } from "./news.js";
import { mountOrders } from "./orders.js";
import { mountRoster } from "./roster.js";
import { mountSimulation } from "./simulation.js";
import { mountTimeline } from "./timeline.js";

mountHeader();
mountOrders();
mountSimulation();
mountTimeline();
mountCounters();
mountRoster();
mountAirspace();
mountLegend();
mountInspector();
mountCharts();
mountLog();
mountEncounters();
mountNews();
byId("export").onclick = () => download("export").catch((error) => toast(`Export failed: ${explain(error)}`, true));
startFeed();
