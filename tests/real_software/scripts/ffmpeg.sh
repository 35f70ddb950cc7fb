# needs: ffmpeg
quietly=(ffmpeg -nostdin -loglevel error)
picture=(-f lavfi -i testsrc2=size=322x242:duration=1)
for codec in libx264 mpeg4 ffv1 mjpeg libvpx-vp9; do
    "${quietly[@]}" "${picture[@]}" -threads 1 -c:v $codec -y video.mkv
    "${quietly[@]}" -i video.mkv -vf scale=101:77 -pix_fmt rgb24 -f md5 -
done
for codec in flac aac libmp3lame libopus; do
    "${quietly[@]}" -f lavfi -i sine=duration=2 -c:a $codec -y sound.mkv
    "${quietly[@]}" -i sound.mkv -ar 22050 -f md5 -
done
