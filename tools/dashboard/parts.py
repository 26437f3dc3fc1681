"""Builds the PromQL queries and the kinds of panel that the dashboard is made of."""

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models import prometheus as query_model

SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
PODS = 'namespace=~"$namespace"'
ROUTES = f'{PODS}, route=~"$route"'


def _sum(function: str, window: str, metric: str, where: str, by: str, scope: str) -> str:
    selector = ", ".join(filter(None, (scope, where)))
    return f"sum{f' by ({by}) ' if by else ''}({function}({metric}{{{selector}}}[{window}]))"


def total(metric: str, where: str = "", by: str = "", scope: str = ROUTES) -> str:
    """Sums a counter's increase over the whole time range."""
    return _sum("increase", "$__range", f"turnout_{metric}_total", where, by, scope)


def rate(metric: str, where: str = "", by: str = "", scope: str = ROUTES) -> str:
    return _sum("rate", "$__rate_interval", f"turnout_{metric}_total", where, by, scope)


def per_minute(metric: str, where: str = "", by: str = "", scope: str = ROUTES) -> str:
    """Gives a counter's rate a minute. Series start at zero, so the idle ones are left out of the legend."""
    return f"60 * {rate(metric, where, by, scope)} > 0"


def share(part: str, whole: str) -> str:
    """Divides two queries. It gives no value, rather than NaN, while `whole` is zero."""
    return f"{part} / ({whole} > 0)"


def quantile(q: float, metric: str, by: str) -> str:
    buckets = _sum("rate", "$__rate_interval", f"{metric}_bucket", "", f"le, {by}", ROUTES)
    return f"histogram_quantile({q}, {buckets})"


def _panel(builder, title: str, text: str, unit: str, *, width: int, height: int):
    """Sets what every kind of panel has."""
    return builder.title(title).description(text).unit(unit).datasource(SOURCE).span(width).height(height)


def figure(
    title: str, text: str, unit: str, query: str, colours: dict[float | None, str], empty: str, width: int = 5
) -> stat.Panel:
    steps = [model.Threshold(value=value, color=colour) for value, colour in colours.items()]
    return (
        _panel(stat.Panel(), title, text, unit, width=width, height=4)
        .no_value(empty)
        .graph_mode(style.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .with_target(prometheus.Dataquery().expr(query).ref_id("A").instant())
    )


def graph(title: str, text: str, unit: str, queries: dict[str, str], empty: str = "None") -> timeseries.Panel:
    panel = (
        _panel(timeseries.Panel(), title, text, unit, width=8, height=8)
        .no_value(empty)
        .fill_opacity(10)
        .legend(common.VizLegendOptions().show_legend(True).placement(style.LegendPlacement.BOTTOM))
        .tooltip(
            common.VizTooltipOptions().mode(style.TooltipDisplayMode.MULTI).sort(style.SortOrder.DESCENDING)
        )
    )
    for ref, (legend, query) in zip("ABCD", queries.items(), strict=False):
        panel.with_target(prometheus.Dataquery().expr(query).legend_format(legend).ref_id(ref).range())
    return panel


def bars(title: str, text: str, unit: str, legend: str, query: str, empty: str) -> bargauge.Panel:
    """Makes a bar for each series, on one scale that starts at zero."""
    return (
        _panel(bargauge.Panel(), title, text, unit, width=8, height=8)
        .no_value(empty)
        .min(0)
        .orientation(style.VizOrientation.HORIZONTAL)
        .display_mode(style.BarGaugeDisplayMode.BASIC)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .with_target(prometheus.Dataquery().expr(query).legend_format(legend).ref_id("A").instant())
    )


def ranking(title: str, text: str, label: str, columns: dict[str, tuple[str, str]]) -> table.Panel:
    """Makes a table with a row for each value of `label`, sorted by its first column.

    `columns` gives each column's unit and query, by its heading.
    """
    first = next(iter(columns))
    panel = _panel(table.Panel(), title, text, columns[first][0], width=24, height=8).sort_by(
        [common.TableSortByFieldState().display_name(first).desc(True)]
    )
    names = {label: label.capitalize()}
    for ref, (heading, (unit, query)) in zip("ABCD", columns.items(), strict=False):
        rows = prometheus.Dataquery().expr(query).format(query_model.PromQueryFormat.TABLE)
        panel.with_target(rows.ref_id(ref).instant())
        panel.override_by_name(heading, [model.DynamicConfigValue("unit", unit)])
        names[f"Value #{ref}"] = heading
    for step, options in (
        ("merge", {}),
        ("organize", {"excludeByName": {"Time": True}, "renameByName": names}),
    ):
        panel.with_transformation(model.DataTransformerConfig(step, options=options))
    return panel


def variable(name: str, series: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query(f"label_values({series}, {name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(model.VariableOption(selected=True, text="All", value="$__all"))
    )
