"""PySpark jobs as data engineers write them, on the tables of shop.sql. Each takes the shop and a folder to write."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Shop:
    spark: SparkSession
    folder: str

    def __getitem__(self, table: str) -> DataFrame:
        return self.spark.read.parquet(f"{self.folder}/{table}.parquet")

    def sql(self, query: str, *tables: str) -> DataFrame:
        for table in tables:
            self[table].createOrReplaceTempView(table)
        return self.spark.sql(query)

    def access_logs(self) -> DataFrame:
        schema = "event_id long, user_id long, session string, ts timestamp, url string, country string, props string"
        return self.spark.read.csv(f"{self.folder}/access_logs", schema, header=True, escape='"')


def user_history(shop: Shop, out: str) -> None:
    """Each user's events on large screens in one row, for the support tool."""
    history = F.collect_list(F.struct("ts", "url", "props")).alias("history")
    events = shop["events"].where("device != 'phone'")
    events.groupBy("user_id").agg(history, F.sum("amount").alias("spent")).write.parquet(out)


def buyer_profiles(shop: Shop, out: str) -> None:
    """Purchases with their buyer's profile and their item, which the planner may broadcast."""
    purchases = shop["purchases"].where("quantity > 2")
    purchases.join(shop["users"], "user_id", "left").join(shop["items"], "item_id").write.parquet(out)


def crm_export(shop: Shop, out: str) -> None:
    """All users and what they spent, collected for an upload."""
    spent = shop["purchases"].groupBy("user_id").agg(F.sum("paid").cast("double").alias("spent"))
    print(len(shop["users"].drop("joined").join(spent, "user_id", "left").toPandas()))


def country_outliers(shop: Shop, out: str) -> None:
    """The events of each country whose amount is far from its mean."""

    def outliers(events: "pd.DataFrame") -> "pd.DataFrame":
        score = (events.amount - events.amount.mean()) / events.amount.std()
        return events.loc[score.abs() > 1.72, ["country", "session", "props"]]

    events = shop["events"].select("country", "session", "url", "amount", "props")
    events.groupBy("country").applyInPandas(outliers, "country string, session string, props string").write.parquet(out)


def browse_to_buy(shop: Shop, out: str) -> None:
    """Each user's views and purchases of an item on a day, side by side, with a hint to avoid the sort."""
    views = shop["events"].select("user_id", "item_id", F.to_date("ts").alias("day"), "session", "props")
    bought = shop["purchases"].groupBy("user_id", "item_id", "day").agg(F.sum("paid").alias("paid"))
    both = bought.join(views.hint("shuffle_hash"), ["user_id", "item_id", "day"], "full")
    both.select("user_id", "day", "paid", "session", F.length("props").alias("size")).write.parquet(out)


def price_percentiles(shop: Shop, out: str) -> None:
    """Exact percentiles and the set of sessions, over all events and by device."""
    events = shop["events"].withColumn("weighted", F.col("amount") * F.log1p("event_id"))
    events.groupBy("device").agg(F.percentile("amount", [0.5, 0.99]).alias("amounts")).write.parquet(f"{out}/device")
    overall = events.agg(
        F.percentile("weighted", 0.5).alias("median"), F.size(F.collect_set("session")).alias("sessions")
    )
    overall.write.parquet(f"{out}/all")


def sessionize(shop: Shop, out: str) -> None:
    """Gaps, running totals and moving means of each user, and the share of each event in the user's total."""
    user = Window.partitionBy("user_id")
    timeline = user.orderBy("ts")
    shop["events"].where("device != 'phone'").select(
        "user_id",
        "props",
        (F.unix_timestamp("ts") - F.unix_timestamp(F.lag("ts").over(timeline))).alias("gap"),
        F.sum("amount").over(timeline.rowsBetween(Window.unboundedPreceding, 0)).alias("so_far"),
        F.avg("amount").over(timeline.rowsBetween(-5, 0)).alias("recent"),
        (F.col("amount") / F.sum("amount").over(user)).alias("share"),
    ).write.parquet(out)


def lapsed_users(shop: Shop, out: str) -> None:
    """Users who browsed and bought nothing lately, and who are either in the top tier or reviewers."""
    query = """
        select user_id, email, profile from users u
        left semi join (select user_id from events) e using (user_id)
        left anti join (select user_id from purchases where day > '2024-03-10') p using (user_id)
        where tier = 'tier 1' or exists (select 1 from reviews r where r.user_id = u.user_id)
    """
    shop.sql(query, "users", "events", "purchases", "reviews").write.parquet(out)


def reach_report(shop: Shop, out: str) -> None:
    """Distinct users and sessions rolled up by country and device, and revenue pivoted by device."""
    events = shop["events"].where("ts < '2024-03-06'")
    reach = events.rollup("country", "device").agg(
        F.countDistinct("user_id").alias("users"), F.countDistinct("session").alias("sessions")
    )
    reach.write.parquet(f"{out}/reach")
    revenue = events.groupBy("item_id").pivot("device").agg(F.sum("amount").alias("sum"), F.max("url").alias("url"))
    revenue.write.parquet(f"{out}/revenue")


def archive_logs(shop: Shop, out: str) -> None:
    """Gzipped logs of unequal size, written as sorted ORC by country."""
    logs = shop.access_logs().sortWithinPartitions("country", "ts")
    logs.write.partitionBy("country").orc(out)


def page_sizes(shop: Shop, out: str) -> None:
    """The largest saved pages of each site. The rows are wide, and so the Parquet file's own pages are large."""
    pages = shop["pages"].select("site", "page_id", F.octet_length("html").alias("size"), F.crc32("html").alias("crc"))
    largest = Window.partitionBy("site").orderBy(F.desc("size"))
    pages.withColumn("place", F.row_number().over(largest)).where("place <= 10").write.parquet(out)


def explore_cached(shop: Shop, out: str) -> None:
    """A notebook: one cache that show() fills only in part, another that is used twice, and a top-N collected."""
    events = shop["events"].cache()
    events.show(5)
    purchases = shop["purchases"].join(shop["items"].select("item_id", "category", "title"), "item_id").cache()
    purchases.groupBy("category").agg(F.sum("paid").alias("paid")).write.parquet(out)
    print(len(purchases.orderBy(F.desc("paid")).limit(150000).collect()))


def follower_rank(shop: Shop, out: str) -> None:
    """Three rounds of PageRank on RDDs."""
    follows = shop["follows"].where("follower < 40000").rdd.map(tuple)
    links = follows.groupByKey(4).mapValues(list).cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(3):
        shares = links.join(ranks, 4).values().flatMap(lambda pair: [(to, pair[1] / len(pair[0])) for to in pair[0]])
        ranks = shares.reduceByKey(lambda a, b: a + b, 4).mapValues(lambda total: 0.15 + 0.85 * total)
    ranks.saveAsTextFile(out)


def user_features(shop: Shop, out: str) -> None:
    """Features of each bucket of users, from the parsed properties of their events, in pandas."""

    def features(events: "pd.DataFrame") -> "pd.DataFrame":
        events["agent"] = events.props.str.slice(50, 95)
        events["page"] = events.url.str.rpartition("/")[2]
        by_user = events.groupby("user_id", as_index=False)
        return by_user.agg(agents=("agent", "nunique"), pages=("page", "nunique"), spent=("amount", "sum"))

    events = shop["events"].where("user_id is not null").select("user_id", "url", "props", "amount")
    schema = "user_id long, agents long, pages long, spent double"
    events.groupBy(F.col("user_id") % 16).applyInPandas(features, schema).write.parquet(out)


def review_terms(shop: Shop, out: str) -> None:
    """A Python UDF splits reviews into pairs of words, which are exploded and counted for each rating."""

    def pairs(body: str) -> list[str]:
        words = body.split()
        return [f"{first} {second}" for first, second in zip(words, words[1:], strict=False)]

    reviews = shop["reviews"].where("stars in (1, 5)")
    terms = reviews.select("stars", F.explode(F.udf(pairs, "array<string>")("body")).alias("term"))
    terms.groupBy("stars", "term").count().orderBy(F.desc("count")).limit(1000).write.parquet(out)


def campaign_hits(shop: Shop, out: str) -> None:
    """Events inside each campaign's hours, by a nested loop, on a grid of every campaign and device."""
    events, campaigns = shop["events"].where("device in ('tv', 'tablet')"), shop["campaigns"]
    during = campaigns.join(events, events.ts.between(campaigns.starts, campaigns.ends))
    hits = during.groupBy("name", "device").agg(F.count("*").alias("hits"), F.max("props").alias("example"))
    grid = campaigns.select("name").crossJoin(events.select("device").distinct())
    grid.join(hits, ["name", "device"], "left").write.parquet(out)


def country_dump(shop: Shop, out: str) -> None:
    """One file of events for each country."""
    shop["events"].coalesce(2).repartition("country").write.partitionBy("country").parquet(out)


def recommend_items(shop: Shop, out: str) -> None:
    """Two rounds of alternating least squares on the purchases."""
    from pyspark.ml.recommendation import ALS

    ratings = shop["purchases"].where("day < '2024-03-04'").select("user_id", "item_id", "quantity")
    als = ALS(rank=16, maxIter=2, numUserBlocks=4, numItemBlocks=4, seed=1)
    als.setUserCol("user_id").setItemCol("item_id").setRatingCol("quantity").fit(ratings).itemFactors.write.parquet(out)


def item_audiences(shop: Shop, out: str) -> None:
    """The visitors of each category, from the union of events and purchases."""
    viewed = shop["events"].select("item_id", F.concat_ws("|", "session", "url").alias("visit"))
    bought = shop["purchases"].select("item_id", F.col("receipt").alias("visit"))
    visits = viewed.unionByName(bought).join(shop["items"].select("item_id", "category"), "item_id")
    visits.groupBy("category").agg(F.collect_set("visit").alias("visits")).write.parquet(out)


def country_feeds(shop: Shop, out: str) -> None:
    """Each country's events as one JSON document, in order of time."""
    feed = F.to_json(F.sort_array(F.collect_list(F.struct("ts", "session", "url", "amount"))))
    shop["events"].groupBy("country").agg(feed.alias("feed")).write.parquet(out)


def attribute_orders(shop: Shop, out: str) -> None:
    """Orders with the views of their item by their buyer on their day, under a broadcast hint, and their brand."""
    views = shop["events"].where("user_id > 0").select("user_id", "item_id", F.to_date("ts").alias("day"), "props")
    orders = shop["purchases"].join(F.broadcast(views), ["user_id", "item_id", "day"], "left")
    orders.join(shop["items"].select("item_id", "brand"), "item_id").write.partitionBy("day").parquet(out)


def session_report(shop: Shop, out: str) -> None:
    """A row for each session, collected to the driver."""
    sessions = shop["events"].groupBy("session")
    report = sessions.agg(F.count("*").alias("n"), F.max("props").alias("props"), F.min("url").alias("url"))
    print(len(report.collect()))


def device_pages(shop: Shop, out: str) -> None:
    """The commonest pages of each device, counted in pandas."""

    def commonest(events: "pd.DataFrame") -> "pd.DataFrame":
        tested = events[events.props.str.endswith('"ab":1}') | (events.amount > 100)]
        counts = tested.groupby(["device", "url"], as_index=False).agg(sessions=("session", "nunique"))
        return counts.nlargest(100, "sessions")

    events = shop["events"].select("device", "url", "session", "amount", "props")
    events.groupBy("device").applyInPandas(commonest, "device string, url string, sessions long").write.parquet(out)


def mask_emails(shop: Shop, out: str) -> None:
    """A pandas UDF masks users' addresses, and an aggregating one finds each tier's commonest profile."""

    def mask(email: "pd.Series", profile: "pd.Series") -> "pd.Series":
        return email.str.slice(0, 3) + "***" + profile.str.upper()

    def commonest(masked: "pd.Series") -> str:
        return str(masked.value_counts().index[0])

    scalar, grouped = F.PandasUDFType.SCALAR, F.PandasUDFType.GROUPED_AGG
    users = shop["users"].withColumn("masked", F.pandas_udf(mask, "string", scalar)("email", "profile"))
    users.groupBy("tier").agg(F.pandas_udf(commonest, "string", grouped)("masked").alias("usual")).write.parquet(out)


def unsold_views(shop: Shop, out: str) -> None:
    """Views of items that sold less than the mean, with their viewers' profiles, by hash joins."""
    query = """
        with sales as (select item_id, sum(paid) as paid from purchases group by item_id)
        select /*+ shuffle_hash(u) */ e.session, e.url, u.email, u.profile
        from events e join users u on e.user_id = u.user_id
        where e.item_id not in (select item_id from sales where paid > (select avg(paid) from sales))
    """
    shop.sql(query, "events", "users", "purchases").write.parquet(out)


def upsert_users(shop: Shop, out: str) -> None:
    """Each user's latest order, merged into the users by a full join and written sorted to Iceberg."""
    newest = Window.partitionBy("user_id").orderBy(F.desc("day"), "order_id")
    latest = shop["purchases"].withColumn("n", F.row_number().over(newest)).where("n = 1").drop("n")
    shop.spark.conf.set("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")
    shop.spark.conf.set("spark.sql.catalog.lake.type", "hadoop")
    shop.spark.conf.set("spark.sql.catalog.lake.warehouse", out)
    merged = shop["users"].join(latest, "user_id", "full").sortWithinPartitions("tier", "user_id")
    merged.writeTo("lake.shop.users").partitionedBy("tier").create()


def log_visitors(shop: Shop, out: str) -> None:
    """How many distinct requests each country made, on every line of the cached access logs."""
    logs = shop.access_logs().persist()
    print(logs.first())
    requests = F.size(F.collect_set(F.concat_ws("|", "session", "url", "props"))).alias("requests")
    logs.select("event_id", "country").join(logs.groupBy("country").agg(requests), "country").write.orc(out)


def delta_purchases(shop: Shop, out: str) -> None:
    """Purchases with their item's title, written to Delta by day."""
    purchases = shop["purchases"].join(shop["items"].select("item_id", "title"), "item_id")
    purchases.repartition("day").write.format("delta").partitionBy("day").save(out)


def site_bundles(shop: Shop, out: str) -> None:
    """The top of each saved page, bundled by site."""
    tops = shop["pages"].select("site", F.substring("html", 1, 30000).alias("top"))
    tops.groupBy("site").agg(F.collect_list("top").alias("tops")).write.parquet(out)


def time_quantiles(shop: Shop, out: str) -> None:
    """Exact quantiles of the time of each country's events, to the microsecond."""
    moment = F.unix_micros(F.col("ts").cast("timestamp")) + F.col("event_id") % 1000000
    both = F.percentile(moment, [0.1, 0.5, 0.9]).alias("times"), F.median("amount").alias("amount")
    shop["events"].groupBy("country").agg(*both).write.parquet(out)


def event_sample(shop: Shop, out: str) -> None:
    """A week of events, pulled to pandas."""
    print(shop["events"].where("ts < '2024-03-08'").drop("ts").toPandas().amount.describe())


def distinct_props(shop: Shop, out: str) -> None:
    """Each user's events grouped on an RDD, to count their distinct properties."""
    pairs = shop["events"].where("device != 'phone'").select("user_id", "props").rdd.map(tuple)
    pairs.groupByKey(4).mapValues(lambda props: len(set(props))).saveAsTextFile(out)


def price_clusters(shop: Shop, out: str) -> None:
    """Three rounds of k-means on the purchases."""
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import VectorAssembler

    points = VectorAssembler(inputCols=["quantity", "paid", "item_id"], outputCol="features").transform(
        shop["purchases"]
    )
    model = KMeans(k=8, maxIter=3, initMode="random", seed=1).fit(points)
    model.transform(points).groupBy("prediction").count().write.parquet(out)


def costly_views(shop: Shop, out: str) -> None:
    """Users with their events of over 1000, where a hint builds the hash table on the events."""
    events = shop["events"].where("amount > 1000").select("user_id", "session", "url", "props")
    shop["users"].select("user_id", "tier").join(events.hint("shuffle_hash"), "user_id").write.parquet(out)


def device_trails(shop: Shop, out: str) -> None:
    """Every address and session that each kind of device visited, in one row."""
    shop["events"].groupBy("device").agg(F.collect_list(F.struct("url", "session")).alias("trail")).write.parquet(out)


def country_quantiles(shop: Shop, out: str) -> None:
    """Exact quantiles of two scores in each country."""
    scores = [F.col("amount") * F.sqrt("event_id"), F.col("amount") / (1 + F.col("event_id"))]
    quantiles = [F.percentile(score, [0.1, 0.9]).alias(f"score{number}") for number, score in enumerate(scores)]
    shop["events"].groupBy("country").agg(*quantiles).write.parquet(out)


def receipts(shop: Shop, out: str) -> None:
    """Each order with its buyer's profile, which a hint broadcasts."""
    shop["purchases"].where("quantity > 3").join(F.broadcast(shop["users"]), "user_id").write.parquet(out)


def television_events(shop: Shop, out: str) -> None:
    """The events from televisions and tablets, collected for a notebook."""
    print(len(shop["events"].where("device in ('tv', 'tablet')").toPandas()))


def item_views(shop: Shop, out: str) -> None:
    """The items of one category with their views, under a hint for a hash join."""
    views = shop["events"].select("item_id", "session", "props").hint("shuffle_hash")
    shop["items"].where("category = 'category 9'").select("item_id", "brand").join(views, "item_id").write.parquet(out)


def market_views(shop: Shop, out: str) -> None:
    """The first campaign of each market beside that market's events, under a hint for a hash join."""
    first = shop["campaigns"].groupBy(F.col("market").alias("country")).agg(F.min("name").alias("campaign"))
    first.join(shop["events"].select("country", "session", "url").hint("shuffle_hash"), "country").write.parquet(out)


def reconcile_users(shop: Shop, out: str) -> None:
    """Users without events, events without a user, and the rest."""
    both = shop["users"].select("user_id", "tier").join(shop["events"], "user_id", "full")
    both.write.parquet(out)


def user_activity(shop: Shop, out: str) -> None:
    """Every user with each of their events, if they have any."""
    shop["users"].select("user_id", "email").join(shop["events"], "user_id", "left").write.parquet(out)


def tier_samples(shop: Shop, out: str) -> None:
    """The longest profiles of each tier, chosen in pandas."""

    def longest(users: "pd.DataFrame") -> "pd.DataFrame":
        users["text"] = users.email + users.profile
        return users.loc[users.text.str.count("a").nlargest(50).index, ["tier", "email"]]

    users = shop["users"].select("tier", "email", "profile")
    users.groupBy("tier").applyInPandas(longest, "tier string, email string").write.parquet(out)


def review_lengths(shop: Shop, out: str) -> None:
    """Reviews with their count of distinct words, from a pandas function on batches."""

    def count(batches: Iterable["pd.DataFrame"]) -> Iterator["pd.DataFrame"]:
        for batch in batches:
            yield batch.assign(words=batch.body.str.split().map(set).map(len))[["review_id", "words"]]

    shop["reviews"].select("review_id", "body").mapInPandas(count, "review_id long, words long").write.parquet(out)


def buyer_receipts(shop: Shop, out: str) -> None:
    """The sealed receipts of each size of order, in one row."""
    lines = F.collect_list(F.struct("day", "receipt", F.sha2("receipt", 512).alias("seal"))).alias("lines")
    shop["purchases"].groupBy("quantity").agg(lines).write.parquet(out)


def order_emails(shop: Shop, out: str) -> None:
    """Orders with their buyer's address and profile, in order of day."""
    buyers = shop["users"].select("user_id", "email", "profile")
    shop["purchases"].join(buyers, "user_id").sortWithinPartitions("day").write.parquet(out)


def home_export(shop: Shop, out: str) -> None:
    """The users of the larger markets, sorted and collected."""
    print(len(shop["users"].where("home in ('C1', 'C2', 'C3', 'C4')").orderBy("email").collect()))


def tier_orders(shop: Shop, out: str) -> None:
    """Orders with their buyer, under a hint that builds the hash table on the users."""
    shop["purchases"].join(shop["users"].hint("shuffle_hash"), "user_id").write.parquet(out)


def order_ranks(shop: Shop, out: str) -> None:
    """Each order's place among its buyer's, and its share of that buyer's total."""
    buyer = Window.partitionBy("user_id")
    place, share = F.rank().over(buyer.orderBy("paid")), F.try_divide("paid", F.sum("paid").over(buyer))
    shop["purchases"].select("*", place.alias("place"), share.alias("share")).write.parquet(out)


def home_summaries(shop: Shop, out: str) -> None:
    """The count of distinct profiles in each market, in pandas."""

    def summary(users: "pd.DataFrame") -> "pd.DataFrame":
        return users.groupby("home", as_index=False).agg(profiles=("profile", "nunique"))

    users = shop["users"].select("home", "email", "profile")
    users.groupBy("home").applyInPandas(summary, "home string, profiles long").write.parquet(out)


def unique_profiles(shop: Shop, out: str) -> None:
    """Users without duplicates, written in folders by tier."""
    shop["users"].dropDuplicates(["profile"]).write.partitionBy("tier").parquet(out)


def agent_logs(shop: Shop, out: str) -> None:
    """The properties of every event, gathered by kind of device for an audit."""
    events = shop["events"].where("amount < 4000")
    events.groupBy("device").agg(F.collect_list("props").alias("props"), F.count("*").alias("n")).write.parquet(out)


def tier_directories(shop: Shop, out: str) -> None:
    """Each tier's users in one row, for a mailing tool."""
    member = F.struct("user_id", "email", "profile")
    shop["users"].groupBy("tier").agg(F.collect_list(member).alias("members")).write.parquet(out)


def order_extract(shop: Shop, out: str) -> None:
    """Orders with their item's title, pulled to the driver for a spreadsheet."""
    orders = shop["purchases"].join(shop["items"].select("item_id", "title", "brand"), "item_id")
    print(len(orders.where("quantity < 6").collect()))


def session_orders(shop: Shop, out: str) -> None:
    """Orders beside the desktop events that share their number, which a hint broadcasts."""
    events = shop["events"].where("device = 'desktop'").select("event_id", "session", "url", "props")
    orders = shop["purchases"]
    orders.join(F.broadcast(events), orders.order_id == events.event_id).write.parquet(out)


def viewer_tiers(shop: Shop, out: str) -> None:
    """Revenue by tier and country, where a hint builds the hash table on the events."""
    events = shop["events"].select("user_id", "country", "url", "session", "amount").hint("shuffle_hash")
    both = shop["users"].select("user_id", "tier").join(events, "user_id")
    totals = F.sum("amount").alias("amount"), F.max("url").alias("url"), F.max("session").alias("session")
    both.groupBy("tier", "country").agg(*totals).write.parquet(out)


def basket_scores(shop: Shop, out: str) -> None:
    """Each order's price against the others of its size, in pandas."""

    def score(orders: "pd.DataFrame") -> "pd.DataFrame":
        paid = orders.paid.astype(float)
        return orders.assign(score=(paid - paid.mean()) / paid.std())[["order_id", "receipt", "score"]]

    schema = "order_id long, receipt string, score double"
    shop["purchases"].groupBy("quantity").applyInPandas(score, schema).write.parquet(out)


def daily_leaders(shop: Shop, out: str) -> None:
    """The events of each day and country in order of amount, with their running total."""
    day = Window.partitionBy(F.to_date("ts"), "country").orderBy(F.desc("amount"), "event_id")
    events = shop["events"].select("event_id", "ts", "country", "amount", "session", "url")
    events.withColumn("so_far", F.sum("amount").over(day)).write.partitionBy("country").parquet(out)


def repeat_visits(shop: Shop, out: str) -> None:
    """Distinct pages and items of each session, kept where there are several."""
    counts = F.countDistinct("url").alias("pages"), F.countDistinct("item_id").alias("items")
    sessions = shop["events"].where("device != 'phone'").groupBy("session").agg(*counts)
    sessions.where("pages > 1").write.parquet(out)


def silent_buyers(shop: Shop, out: str) -> None:
    """The orders of users who never wrote a review, with their profile, sorted by price."""
    silent = shop["users"].join(shop["reviews"], "user_id", "anti").select("user_id", "email", "profile")
    shop["purchases"].join(silent, "user_id").orderBy("paid").write.parquet(out)


def country_sessions(shop: Shop, out: str) -> None:
    """The distinct visits of each country, each with its page, for a partner's upload."""
    visits = F.collect_set(F.concat_ws(" ", "session", "url", "ts")).alias("visits")
    shop["events"].groupBy("country").agg(visits).write.json(out)


def home_profiles(shop: Shop, out: str) -> None:
    """The profiles of each market in one row, for a search index."""
    shop["users"].groupBy("home").agg(F.collect_list("profile").alias("profiles")).write.parquet(out)


def day_journals(shop: Shop, out: str) -> None:
    """The events of each half of the fortnight, as one list of lines."""
    line = F.concat_ws(",", "event_id", "session", "url", "country")
    events = shop["events"].withColumn("week", F.weekofyear("ts"))
    events.groupBy("week").agg(F.collect_list(line).alias("lines")).write.parquet(out)


def phone_extract(shop: Shop, out: str) -> None:
    """The events from phones, collected for a one-off analysis."""
    print(len(shop["events"].where("device = 'phone'").collect()))


def buyer_events(shop: Shop, out: str) -> None:
    """Large events with their user, whom a hint broadcasts, counted by tier and market."""
    both = shop["events"].where("amount > 2500").join(F.broadcast(shop["users"]), "user_id")
    both.groupBy("tier", "home").agg(F.count("*").alias("n"), F.max("profile").alias("profile")).write.parquet(out)


def reviewer_views(shop: Shop, out: str) -> None:
    """What each reviewer viewed, where a hint builds the hash table on the events."""
    reviewers = shop["reviews"].groupBy("user_id").agg(F.avg("stars").alias("stars"))
    views = shop["events"].select("user_id", "ts", "url", "props").hint("shuffle_hash")
    views.join(reviewers, "user_id", "left").write.parquet(out)


def market_medians(shop: Shop, out: str) -> None:
    """Each country's median amount and commonest page, in pandas."""

    def describe(events: "pd.DataFrame") -> "pd.DataFrame":
        summary = events.head(1)[["country"]]
        return summary.assign(median=events.amount.median(), page=events.url.mode()[0], n=events.session.nunique())

    events = shop["events"].select("country", "amount", "url", "session")
    schema = "country string, median double, page string, n long"
    events.groupBy("country").applyInPandas(describe, schema).write.parquet(out)


def session_gaps(shop: Shop, out: str) -> None:
    """The seconds between the events of each session."""
    session = Window.partitionBy("session").orderBy("ts")
    gap = F.unix_timestamp("ts") - F.unix_timestamp(F.lag("ts").over(session))
    shop["events"].select("session", "ts", "url", "props", gap.alias("gap")).write.parquet(out)


def item_revenue(shop: Shop, out: str) -> None:
    """Orders with their item and buyer, summed by brand, market and day."""
    orders = shop["purchases"].join(shop["items"], "item_id").join(shop["users"].select("user_id", "home"), "user_id")
    totals = F.sum("paid").alias("paid"), F.countDistinct("user_id").alias("buyers")
    orders.groupBy("brand", "home", "day").agg(*totals).write.parquet(out)


def sorted_events(shop: Shop, out: str) -> None:
    """All events in order of time, for a range-partitioned archive."""
    shop["events"].orderBy("ts").write.parquet(out)
