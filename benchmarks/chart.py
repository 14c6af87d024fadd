"""Draws results as bars, one panel a figure."""

PANEL, ROW, NAMES = 230, 26, 120


def bar_chart(results, figures):
    width, height = NAMES + PANEL * len(figures), ROW * (len(results) + 2)
    parts = [f'<rect width="{width}" height="{height}" rx="8" fill="#fffdf7"/>']
    for row, name in enumerate(results, 2):
        parts.append(f'<text x="12" y="{row * ROW}">{name.replace("_", " ")}</text>')
    for panel, figure in enumerate(figures):
        left = NAMES + panel * PANEL
        largest = max(result[figure] for result in results.values()) or 1
        parts.append(f'<text x="{left}" y="{ROW - 4}" font-weight="bold">{figure}</text>')
        for row, (name, result) in enumerate(results.items(), 2):
            length = (PANEL - 70) * result[figure] / largest
            colour = "#e59a12" if name == "tamago" else "#b9b4a7"
            size = f'width="{length:.0f}" height="17"'
            parts.append(f'<rect x="{left}" y="{row * ROW - 13}" {size} fill="{colour}"/>')
            value = f"{result[figure]:.3g}"
            parts.append(f'<text x="{left + length + 6:.0f}" y="{row * ROW}">{value}</text>')
    style = 'font-family="sans-serif" font-size="13" fill="#2b2a26"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {style}>'
    return "\n".join([opening, *parts, "</svg>\n"])
