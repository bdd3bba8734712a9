"""What a frame of a page's charts costs the browser, in the bundled uPlot, in its rivals, and as plain SVG paths.

It fetches the rivals with npm.
"""

import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright
from timing import print_table

from tipwatch.visualization.app.charts import UPLOT

FRAMES = 60
RIVALS = {
    "ECharts": ("echarts", "dist/echarts.common.min.js"),
    "Plotly": ("plotly.js-basic-dist-min", "plotly-basic.min.js"),
}
# Each takes a box and the times, and gives the function that draws new lines in it.
DRAWERS = {
    "SVG paths, without axes": """(box, x) => {
        box.innerHTML = `<svg width=500 height=150>${"<path fill=none stroke=blue />".repeat(5)}</svg>`;
        const trace = y => "M" + y.map((value, i) => `${x[i]},${(150 * value).toFixed(1)}`).join("L");
        return lines => lines.forEach((y, i) => box.firstChild.children[i].setAttribute("d", trace(y)));
    }""",
    "uPlot": """(box, x) => {
        const series = [{}, ...Array.from({ length: 5 }, () => ({ stroke: "blue" }))];
        const plot = new uPlot({ width: 500, height: 150, legend: { show: false }, series }, [], box);
        return lines => plot.setData([x, ...lines]);
    }""",
    "ECharts": """(box, x) => {
        const plot = echarts.init(box);
        const line = y => ({ type: "line", showSymbol: false, data: y.map((v, i) => [i, v]) });
        plot.setOption({ animation: false, xAxis: {}, yAxis: {}, grid: { top: 10, bottom: 20 } });
        return lines => plot.setOption({ series: lines.map(line) });
    }""",
    "Plotly": """(box, x) => lines => Plotly.react(
        box, lines.map(y => ({ x, y, mode: "lines" })),
        { showlegend: false, margin: { t: 10, b: 20 } }, { staticPlot: true }
    )""",
}
PLAY = """async frames => {
    for (let frame = 0; frame < frames; frame++) {
        const line = (_, k) => x.map(time => 0.5 + 0.4 * Math.sin((time + frame) / (9 + k)));
        for (const draw of charts) await draw(Array.from({ length: 5 }, line));
        await new Promise(requestAnimationFrame);
    }
}"""


def fetch(package: str, file: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--loglevel=error", package], cwd=folder, check=True, capture_output=True)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            return archive.extractfile(f"package/{file}").read().decode()


def browser_seconds() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def main() -> None:
    sources = {"uPlot": UPLOT.read_text("utf-8")} | {name: fetch(*place) for name, place in RIVALS.items()}
    rows = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 680})
        for name, drawer in DRAWERS.items():
            page.set_content("<div style='width: 500px; height: 150px; float: left'></div>" * 4)
            page.add_script_tag(content=sources.get(name, ";"))
            page.evaluate("window.x = [...Array(500).keys()]")
            page.evaluate(
                f"void (window.charts = [...document.querySelectorAll('div')].map(box => ({drawer})(box, x)))"
            )
            page.evaluate(PLAY, 10)
            began = browser_seconds()
            page.evaluate(PLAY, FRAMES)
            cost = 1000 * (browser_seconds() - began) / FRAMES
            rows.append({"drawn by": name, "CPU ms a frame": cost, "script (kB)": len(sources.get(name, "")) // 1000})
    print_table("Four charts of five lines of 500 points", rows)


if __name__ == "__main__":
    main()
