"""Loads the classes that most jobs need, for the recorder's class archive."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.config("spark.sql.shuffle.partitions", "2").getOrCreate()
spark.sql("select id, string(id % 7) as k, id * 1.5 as v from range(100)").write.parquet("in")
spark.read.parquet("in").createOrReplaceTempView("t")
spark.sql("""
    select /*+ merge(b) */ a.k, sum(a.v) as total, collect_list(b.id) as ids, rank() over (order by a.k) as place
    from t a join t b using (id) where a.id in (select id from t where k like '1%') group by a.k order by total
""").write.parquet("out")
spark.stop()
