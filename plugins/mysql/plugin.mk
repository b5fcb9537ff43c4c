mysql_PACKAGES := libmariadb zlib libzstd
